//! Uploaded pictures and attachments. They are kept in the database, so every replica has them.

mod store;
mod upload;

pub use store::{all, bytes, delete, find, put, set_visibility};
pub use upload::{Origin, Upload, name_of, picture_type};
