//! Benchmarks: imported or run through Slurm, charted, and held against what they used to be.

mod alerts;
mod api;
mod baseline;
mod charts;
mod collect;
mod comparison;
mod control;
mod export;
pub mod import;
mod measures;
mod pages;
mod regression;
mod run;
pub mod runner;
mod store;
mod trends;

pub use api::router as api;
pub use pages::{Highlights, highlights, router};
