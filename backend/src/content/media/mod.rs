//! Uploaded pictures and attachments. They are kept in the database, so every replica has them.

mod store;
mod upload;

pub use store::{READERS_CHOSEN, all, bytes, delete, find, match_pages, put, set_visibility};
pub use upload::{Origin, Upload, name_of, picture_type};
