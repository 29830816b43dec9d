//! The executable: its commands, its router and its background tasks. It alone knows every feature.

mod api;
pub mod cli;
mod components;
mod demo;
mod doctor;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod home;
mod lifecycle;
mod navigation;
mod retention;
mod router;
mod store;
