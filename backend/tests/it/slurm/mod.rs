//! The slurmrestd client.

mod live;
mod recorded;

use std::time::Duration;

use hpc_portal_shared::sbatch;
use hpc_portal_slurm::{Client, Settings, Submission};

fn client(url: &str, authorities: Option<&str>, timeout_seconds: u64) -> Client {
    let settings = Settings {
        url: url.parse().unwrap(),
        authorities: authorities.map(|pem| pem.as_bytes().to_vec()),
        cluster_name: None,
        timeout: Duration::from_secs(timeout_seconds),
    };
    Client::new(&settings).unwrap()
}

fn submission(commands: &str, options: &[(&str, &str)]) -> Submission {
    let options = options.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let script = format!("#!/bin/bash\n{commands}");
    let checked = sbatch::read_with(&script, &options.collect());
    assert_eq!(checked.problems, []);

    Submission {
        script: checked.script,
        components: checked.components,
        directory: "/home/alice".to_owned(),
        environment: [("PATH".to_owned(), "/usr/local/bin:/usr/bin".to_owned())].into(),
        mark: "m".to_owned(),
    }
}
