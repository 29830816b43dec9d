//! Joining the work of two editors who started from the same revision.

mod fields;
mod lists;
mod marks;
mod pairing;

pub use fields::merge;
pub use marks::has_marks;
