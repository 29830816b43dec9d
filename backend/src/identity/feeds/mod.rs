//! Tokens for programs that send data in. Each can do one thing, for one system.

mod feed;
mod hostlists;
mod request;
mod store;

pub use feed::{Feed, PREFIX, Purpose};
pub use hostlists::Hostlists;
pub use request::Request;
pub use store::{find_by_token, revoke_named};
