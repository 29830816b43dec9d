//! The `hpc-portal` executable. Its commands, routes and settings are the public interface;
//! this library is not.

mod app;
mod auth;
pub mod cli;
mod clock;
mod cluster;
mod config;
mod content;
mod database;
mod demo;
mod home;
mod job_templates;
mod jobs;
mod secret;
mod systems;
mod text_file;
mod web;
