//! Giving an item another address.

pub mod addresses;
pub mod systems;
