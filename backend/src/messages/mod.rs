//! What the portal tells people: notices, mail and webhook calls.

pub mod notices;
pub mod outbox;
pub mod sender;
mod store;
pub mod subscriptions;
mod undelivered;
