//! Uploaded pictures and attachments, as readers fetch them.

mod pages;

pub use pages::router;
