//! The SQL of health, with one module for each kind of record.

pub mod acknowledgements;
pub mod findings;
pub mod reports;
pub mod snapshots;
pub mod uptime;
