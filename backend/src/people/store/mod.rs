//! The SQL behind the admins' pages about people.
//!
//! An id from an address loses its NULs before it is bound, because PostgreSQL refuses them.

pub mod audit;
pub mod feed_tokens;
pub mod members;
pub mod outbox;
