//! The SQL of storage.

pub mod purge_lists;
pub mod quotas;
pub mod submissions;
