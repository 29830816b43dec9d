//! Looking up the sign-in that a browser's cookie stands for. Each request does that in the database,
//! so that a sign-out holds at once on every replica.

mod store;

pub use store::find;

/// The name of the cookie that holds a sign-in's secret.
pub const COOKIE: &str = "login";
