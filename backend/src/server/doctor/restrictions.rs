//! The settings of Slurm that limit what the portal sees or asks, each with its effect.

use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{
    cluster::{Condition, Node},
    job::Job,
    names::UserName,
    words,
};
use hpc_portal_slurm::{Error, LONGEST_QUEUE, PrivateRecords, Session};

use super::{report::Finding, slurm_errors::explain};

/// This many calls in a row are well above the 30 that `rl_enable` allows at once by default.
const BURST_CALLS: u32 = 100;
/// This many of the oldest jobs are read in place of the whole queue.
const SAMPLED_JOBS: usize = 5;

/// Finds out what Slurm restricts. `session` is `poll_user`'s. `add` prints a finding under a topic.
pub async fn examine(
    add: &mut impl FnMut(&str, Finding) -> bool,
    cluster: &Cluster,
    session: &Session<'_>,
    user: &UserName,
    has_accounting: bool,
) {
    let mut survey = Survey { cluster, session, user, findings: Vec::new() };
    let outcome = survey.run(has_accounting && !cluster.settings.without_accounting).await;

    for (topic, finding) in survey.findings {
        add(&topic, finding);
    }
    if let Err(error) = outcome {
        add("restrictions", explain(&error));
    }
}

struct Survey<'a> {
    cluster: &'a Cluster,
    session: &'a Session<'a>,
    user: &'a UserName,
    findings: Vec<(String, Finding)>,
}

impl Survey<'_> {
    fn add(&mut self, topic: &str, finding: Finding) {
        self.findings.push((topic.to_owned(), finding));
    }

    /// Warns that `value` is in `file`'s `PrivateData`, and that the portal shows less for it.
    fn add_hidden(&mut self, value: &str, file: &str, effect: &str) {
        let remedy = format!("If that is not wanted, take {value} out of PrivateData in {file}.");
        self.add(&format!("PrivateData={value}"), Finding::warning(effect, remedy));
    }

    async fn run(&mut self, has_accounting: bool) -> Result<(), Error> {
        let nodes = self.session.visible_nodes().await?;
        let listed_nodes = nodes.as_deref().unwrap_or_default();

        let sample = self.check_queue(listed_nodes).await?;
        if nodes.is_none() {
            self.explain_hidden_nodes().await?;
        }
        self.check_reservations(listed_nodes).await?;

        if has_accounting {
            self.check_history(&sample).await?;
            self.explain_private_records(self.session.private_records().await?);
            self.check_query_limit().await?;
            self.check_gpu_accounting(nodes.as_deref()).await?;
        }

        // The rate limit comes last, because its test uses up poll_user's allowance.
        self.check_rate_limit().await
    }

    /// Tests whether `poll_user` sees the queue. Returns some jobs that either account may read.
    async fn check_queue(&mut self, nodes: &[Node]) -> Result<Vec<Job>, Error> {
        let states = self.session.job_states().await?;

        let mut sample = Vec::new();
        if let Some(states) = &states {
            for state in states.iter().take(SAMPLED_JOBS) {
                match self.session.job(state.number.into()).await {
                    Ok(job) => sample.push(job),
                    Err(Error::UnknownJob) => {}
                    Err(error) => return Err(error),
                }
            }
        } else {
            sample = self.session.jobs_as(LONGEST_QUEUE, |job| job).await?;
        }

        let is_listed = !sample.is_empty();
        if !is_listed {
            let user_session = self.cluster.session(self.user).await?;
            sample = user_session.own_jobs().await?;
        }

        let has_jobs = !sample.is_empty()
            || states.is_some_and(|states| !states.is_empty())
            || nodes.iter().any(|node| node.used_cores > 0);

        let finding = if is_listed {
            Finding::good("poll_user sees the queue.")
        } else if self.cluster.settings.private_data {
            Finding::good("Each user's jobs are read as that user, as private_data says.")
        } else if has_jobs {
            Finding::warning(
                "PrivateData=jobs in slurm.conf hides the queue from poll_user. Each user's jobs are read as that user, and others' are not counted.",
                "Set private_data = true, so that the portal need not find that out after each start.",
            )
        } else {
            Finding::warning(
                "The queue is empty, so this cannot be told.",
                "Run doctor again while a job runs.",
            )
        };

        self.add("PrivateData", finding);
        Ok(sample)
    }

    async fn explain_hidden_nodes(&mut self) -> Result<(), Error> {
        if self.session.visible_partitions().await?.is_some() {
            let effect = "The nodes, what is free and utilisation are not shown, and jobs are not checked against the nodes. Submitting works.";
            self.add_hidden("nodes", "slurm.conf", effect);
        } else {
            let effect = "slurmrestd then lists no nodes either, with or without PrivateData=nodes. Partitions, nodes, what is free and utilisation are not shown, and jobs are not checked against them. Submitting works.";
            self.add_hidden("partitions", "slurm.conf", effect);
        }
        Ok(())
    }

    /// Slurm hides reservations without an error, so it takes one to tell whether it does.
    async fn check_reservations(&mut self, nodes: &[Node]) -> Result<(), Error> {
        let listed = self.session.reservations().await?.len();

        let user_session = self.cluster.session(self.user).await?;
        let for_user = user_session.reservations().await?.len();
        let has_reserved_node = nodes.iter().any(|node| node.condition() == Condition::Reserved);

        if for_user > listed || (listed == 0 && has_reserved_node) {
            let effect = "Reservations are not shown, and no one is warned of maintenance unless the calendar has it.";
            self.add_hidden("reservations", "slurm.conf", effect);
        } else if listed == 0 {
            let finding = Finding::warning(
                "None is listed. Under PrivateData=reservations none ever is, and no one is warned of maintenance unless the calendar has it.",
                "See `scontrol show config`, or run doctor with the --user of a reservation.",
            );
            self.add("reservations", finding);
        } else {
            self.add("reservations", Finding::good("poll_user sees them."));
        }
        Ok(())
    }

    /// Tests whether slurmdbd shows other users' jobs.
    async fn check_history(&mut self, sample: &[Job]) -> Result<(), Error> {
        let Some(job) = sample.iter().find(|job| self.cluster.is_surely_accounted(job)) else {
            let finding = Finding::warning(
                "There is no job to try it with. Under PrivateData=jobs in slurmdbd.conf, a project's usage has only the reader's own jobs.",
                "Run doctor with the --user of a job that has run for a minute.",
            );
            self.add("others' history", finding);
            return Ok(());
        };

        if self.session.is_hidden_in_accounting(job).await? {
            let effect = "A project's usage has only the reader's own jobs, and says so.";
            self.add_hidden("jobs", "slurmdbd.conf", effect);
        } else {
            self.add("others' history", Finding::good("A project's usage has all members' jobs."));
        }
        Ok(())
    }

    /// Notes that `value` is in `PrivateData`, and that this changes nothing for the portal.
    fn add_harmless(&mut self, value: &str) {
        let finding = Finding::good("It has no effect: the portal does not read them.");
        self.add(&format!("PrivateData={value}"), finding);
    }

    fn explain_private_records(&mut self, private: PrivateRecords) {
        if private.users {
            let effect = "Slurm 24.11 then hides the limits on a whole project, so jobs are not checked against them. 22.05 still shows them.";
            self.add_hidden("users", "slurmdbd.conf", effect);
        }
        if private.usage == Some(true) {
            let effect = "How much of a project's allocation is used is not shown.";
            self.add_hidden("usage", "slurm.conf", effect);
        }

        if private.accounts {
            self.add_harmless("accounts");
        }
        if private.events == Some(true) {
            self.add_harmless("events");
        }
    }

    async fn check_query_limit(&mut self) -> Result<(), Error> {
        let finding = match self.session.query_limit_minutes().await? {
            None => Finding::good("A query may span a year."),
            Some(minutes) => {
                let limit = words::duration(minutes.unsigned_abs() * 60);
                let text = format!(
                    "It is {limit}, so history and usage are read in parts, which takes more calls."
                );

                if minutes >= 24 * 60 {
                    Finding::good(text)
                } else {
                    Finding::warning(text, "Allow a day or more in slurmdbd.conf.")
                }
            }
        };

        self.add("MaxQueryTimeRange", finding);
        Ok(())
    }

    /// Tests that GPUs are accounted for, unless there are none. Hidden `nodes` are `None`.
    async fn check_gpu_accounting(&mut self, nodes: Option<&[Node]>) -> Result<(), Error> {
        if nodes.is_some_and(|nodes| nodes.iter().all(|node| node.gpus.is_empty())) {
            return Ok(());
        }

        let finding = if self.session.accounts_for_gpus().await? {
            Finding::good("It has gres/gpu.")
        } else {
            Finding::warning(
                "It lacks gres/gpu, so history and usage show no GPUs, and GPU-hours cost nothing.",
                "If the system has GPUs, add gres/gpu to AccountingStorageTRES in slurm.conf.",
            )
        };
        self.add("AccountingStorageTRES", finding);
        Ok(())
    }

    async fn check_rate_limit(&mut self) -> Result<(), Error> {
        let finding = if self.session.is_rate_limited_within(BURST_CALLS).await? {
            Finding::warning(
                "The controller limits each user's calls. Polls slow down to fit, so lists can lag. Submits and a job's page use their user's own allowance.",
                "For fresher lists, raise rl_refill_rate in SlurmctldParameters to 10 or more.",
            )
        } else {
            Finding::good(format!("{BURST_CALLS} calls in a row met no limit."))
        };

        self.add("rl_enable", finding);
        Ok(())
    }
}
