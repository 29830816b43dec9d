//! Who people and programs are: people, sign-ins and tokens, as they are stored.

pub mod feeds;
pub mod lookups;
pub mod people;
pub mod tokens;
pub mod viewer;

pub use viewer::Viewer;
