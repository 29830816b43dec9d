//! The tables of notices, subscriptions and outgoing messages.

pub mod notices;
pub mod outbox;
pub mod subscriptions;
