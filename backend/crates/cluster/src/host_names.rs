//! The host name that Slurm puts into the name of a job's output file.

use hpc_portal_shared::job::Job;

use crate::Cluster;

impl Cluster {
    /// `%N` in a file's name is the first node's host name, which need not be its name in Slurm.
    pub fn with_host_names(&self, mut job: Job) -> Job {
        let patterns = [&mut job.output, &mut job.error_output].into_iter().flatten();
        for pattern in patterns.filter(|pattern| pattern.contains("%N")) {
            let snapshot = self.snapshot();
            let first = snapshot.nodes_in(job.hostlist.as_deref().unwrap_or_default()).next();
            if let Some(host) = first.and_then(|node| node.hostname.as_deref()?.split('.').next()) {
                *pattern = pattern.replace("%N", host);
            }
        }
        job
    }
}
