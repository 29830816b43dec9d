//! Moving content in and out.

pub mod api;
mod bundle;
mod converted;
mod doc_site;
mod export;
mod files;
mod foreign;
mod gnuplot;
pub mod html;
mod importer;
mod incoming;
mod markdown_file;
mod markdown_links;
pub mod pending;
mod pictures;
mod reading;
pub mod remote_pictures;
mod report;
mod site;
mod sync;
mod toml_file;
mod uploads;
mod wiki;
mod wordpress;

pub use export::{export, file_text};
pub use files::Files;
pub use reading::{Request, load, read, read_request, unpack_if_archive};
pub use report::Report;
