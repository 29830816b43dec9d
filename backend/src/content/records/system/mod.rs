//! A system's record as content: its form, its checks, and its figures in words.

mod checks;
pub mod facts;
mod form;
pub mod scale;
pub mod tier_rules;

pub use form::{INPUTS, STATUSES};
