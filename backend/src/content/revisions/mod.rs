//! Reading the stored revisions of content.

mod revision;
mod store;

pub use revision::{PublishedItem, Revision, version};
pub use store::{find, generation, latest, moved_to, of_item, published, redirects, unpublished};
