//! The slurmrestd client.

mod live;
mod recorded;

use std::time::Duration;

use hpc_portal_shared::submission::Draft;
use hpc_portal_slurm::{Client, Settings, Submission};

fn client(url: &str, authorities: Option<&str>, timeout_seconds: u64) -> Client {
    Client::new(&Settings {
        url: url.parse().unwrap(),
        authorities: authorities.map(|pem| pem.as_bytes().to_vec()),
        timeout: Duration::from_secs(timeout_seconds),
    })
    .unwrap()
}

fn submission(commands: &str, options: &[(&str, &str)]) -> Submission {
    let options = options.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let checked =
        Draft { script: format!("#!/bin/bash\n{commands}"), options: options.collect() }.check();
    assert_eq!(checked.problems, []);
    Submission {
        script: checked.script,
        resources: checked.resources,
        working_directory: "/home/alice".to_owned(),
        environment: [("PATH".to_owned(), "/usr/local/bin:/usr/bin".to_owned())].into(),
        comment: String::new(),
    }
}
