//! Tests that need one kind of database, and bring their own.

mod failures;
mod replicas;
