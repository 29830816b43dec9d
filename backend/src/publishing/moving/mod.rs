//! Giving an item another address.

mod addresses;
mod mentions;
mod store;

pub use addresses::relocate;
