//! Reading a node's health, and the judgement that the probe shares with the portal.

pub mod collect;
pub mod judge;
mod send;

pub use send::Destination;
