//! Addresses that both the server and the browser link to.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::job::JobId;

const ESCAPED_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn system(system: &str) -> String {
    format!("/systems/{system}")
}

pub fn job(system: &str, id: JobId) -> String {
    ["/systems/", system, "/jobs/", &id.to_string()].concat()
}

pub fn new_job(system: &str) -> String {
    format!("/jobs/new?system={system}")
}

pub fn node(system: &str, name: &str) -> String {
    format!("/systems/{system}/nodes/{name}")
}

/// The address of the queue, with a row for each task of one array.
pub fn array(system: &str, array: u32) -> String {
    format!("/systems/{system}/queue?array={array}")
}

pub fn health(system: &str) -> String {
    format!("/systems/{system}/health")
}

pub fn node_health(system: &str, name: &str) -> String {
    format!("/systems/{system}/health/nodes/{name}")
}

pub fn benchmarks(system: &str) -> String {
    format!("/systems/{system}/benchmarks")
}

/// A Slurm account's name can hold any character.
pub fn project(name: &str) -> String {
    format!("/projects/{}", utf8_percent_encode(name, ESCAPED_IN_A_NAME))
}

pub fn project_request(id: &str) -> String {
    format!("/project-requests/{id}")
}

pub fn session(id: &str) -> String {
    format!("/sessions/{id}")
}

pub fn new_session(system: &str, app: &str) -> String {
    format!("/sessions/apps/{app}?system={system}")
}
