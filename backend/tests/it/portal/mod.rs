//! The executable, from outside. `HPC_PORTAL_TEST_POSTGRES` moves these tests to PostgreSQL.

mod auth;
mod commands;
mod jobs;
mod outages;
mod output;
mod submit;
mod systems;
