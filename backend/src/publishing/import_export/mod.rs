//! Moving content in and out.

mod bundle;
mod converted;
mod export;
mod files;
mod folder;
mod foreign;
mod gnuplot;
pub mod html;
mod importer;
mod incoming;
mod markdown_file;
mod markdown_links;
mod reading;
mod report;
mod site;
mod toml_file;
mod uploads;
mod wiki;
mod wordpress;

pub use export::{export, file_text};
pub use files::Files;
pub use folder::load;
pub use reading::read;
pub use report::Report;
