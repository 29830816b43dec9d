//! Reads a node's health, and judges it. The probe and the portal share the judgement.

pub mod collect;
pub mod judge;
mod send;

pub use send::Destination;
