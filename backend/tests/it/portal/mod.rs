//! The executable, from outside. `HPC_PORTAL_TEST_POSTGRES` moves these tests to PostgreSQL.

mod access;
mod at_most_once;
mod auth;
mod benchmarks;
mod checks;
mod commands;
mod control;
mod editing;
mod failures;
mod files;
mod health;
mod jobs;
mod load;
mod notices;
mod outages;
mod output;
mod privacy;
mod reading;
mod storage;
mod submit;
mod systems;
mod templates;
mod transfer;
mod true_pages;
mod usage;
mod waiting;
