//! The host name that Slurm puts into the name of a job's output file.

use hpc_portal_shared::job::Job;

use crate::Cluster;

impl Cluster {
    /// Fills in `%N` in the names of the job's files. It stands for the first node's host name,
    /// which need not be the node's name in Slurm.
    pub fn with_host_names(&self, mut job: Job) -> Job {
        let hostlist = job.hostlist.as_deref().unwrap_or_default();

        for pattern in [&mut job.output, &mut job.error_output].into_iter().flatten() {
            if pattern.contains("%N")
                && let Some(host) = self.first_short_host_name(hostlist)
            {
                *pattern = pattern.replace("%N", &host);
            }
        }
        job
    }

    fn first_short_host_name(&self, hostlist: &str) -> Option<String> {
        let snapshot = self.snapshot();
        let node = snapshot.nodes_in(hostlist).next()?;

        let short_name = node.hostname.as_deref()?.split('.').next()?;
        Some(short_name.to_owned())
    }
}
