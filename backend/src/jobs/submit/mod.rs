//! Submitting at most once: commit the intent, mark the job, send, reconcile. Never resend.

mod attempt;
pub mod reconcile;

pub use attempt::{fingerprint, submit};

pub use super::store::submissions::{Outcome, is_in_doubt, key_of, outcome_by_key};
