//! The log of who published, submitted, cancelled and changed what.

mod actor;
mod store;

pub use actor::Actor;
pub use store::subjects_of;
