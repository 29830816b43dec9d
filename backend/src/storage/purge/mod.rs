//! Which of a user's files a tier's rule will delete, from the site's list or from a scan.

mod check;
pub mod feed;
mod list;
mod recheck;
pub mod reminder;
mod scan;
mod wording;

pub use check::{CheckPolicy, RescanQuery, current_list, current_lists};
pub use list::{MAX_SHOWN_FILES, stored_list};
pub use wording::{warning, warning_with_gap};
