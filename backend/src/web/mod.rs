//! What all features share: errors, forms, headers and the page shell. It knows no feature.

pub mod assets;
mod body_limit;
pub mod callers;
mod compression;
pub mod cookies;
mod done;
mod encoded;
mod error;
mod forms;
mod headers;
mod large_bodies;
pub mod layers;
mod page_zone;
pub mod paging;
mod pieces;
pub mod preview;
pub mod record_form;
mod refused_form;
pub mod server;
mod shell;
pub mod spreadsheet;
pub mod streams;
mod visitor_pages;

pub use body_limit::{BodyLimit, body_limit, import_body_limit, text_body_limit, within_limit};
pub use callers::{Admin, Editor};
pub use done::{Done, done};
pub use error::{AppError, lapsed_form, status_of};
pub use forms::{Csrf, Fields, FileForm, PostedForm, TextsForm, VerifiedForm, verify_first_part};
pub use large_bodies::{LargeBodies, Senders};
pub use refused_form::Typed;
pub use shell::{Preview, Shell, page};
pub use visitor_pages::VisitorPages;
