//! The `hpc-portal` executable. Its commands, routes and settings are the public interface;
//! this library is not.

mod admin;
mod app;
mod auth;
mod calendar;
pub mod cli;
mod clock;
mod cluster;
mod config;
mod content;
mod database;
mod demo;
mod docs;
mod home;
mod job_templates;
mod jobs;
mod markdown;
mod media;
mod news;
mod search;
mod secret;
mod software;
mod systems;
mod text_file;
mod transfer;
mod web;
