//! The requests and answers of `/api/v1`, for the server and its clients. No I/O.

pub mod calendar;
pub mod docs;
pub mod error;
pub mod job_templates;
pub mod news;
pub mod people;
pub mod software;
pub mod visibility;
