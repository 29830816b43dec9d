//! One pool type for SQLite and PostgreSQL. Queries keep to the SQL that both share.

pub mod backup;
mod batcher;
mod cached_connection;
mod pool;
mod shared_reads;
mod sql;
mod sqlite;

pub use batcher::Batcher;
pub use cached_connection::CachedConnection;
pub use pool::{connect, newest_version, open, version};
pub use shared_reads::{Parameter, SharedReads};
pub use sql::{
    containing, flag, from_json, is_bad_text, is_full, parsed, placeholders, text, to_json,
    to_word, without_nul, word,
};
