//! Looking up the sign-in that a browser's cookie stands for.

mod batches;
mod store;

pub use batches::Lookups;

/// The name of the cookie that holds a sign-in's secret.
pub const COOKIE: &str = "login";
