//! The jobs that a maintenance affects.

use std::{collections::HashSet, sync::Arc};

use hpc_portal_api_types::{calendar::Event, people::Person};
use hpc_portal_base::{clock, workers};
use hpc_portal_cluster::{Cluster, PageRow, Record, Snapshot};
use hpc_portal_shared::{
    hostlist,
    job::{Job, JobView, Phase},
    names::SystemName,
    timestamp::Timestamp,
    units::TimeLimit,
};

use crate::app::App;

const MAX_LISTED_JOBS: usize = 50;

/// One system's jobs that run into a maintenance or wait for it, as far as a person may see them.
pub struct Affected {
    pub system: SystemName,
    /// Why the list may be wrong.
    pub notice: Option<String>,
    pub running: u64,
    pub waiting: u64,
    /// The first of them. The person's own come first, and then those that run.
    pub jobs: Vec<JobView>,
    pub is_cut_short: bool,
}

/// Nothing is returned for an event that is over, or that is no maintenance.
pub async fn affected_jobs(app: &App, person: &Person, event: &Event) -> Vec<Affected> {
    if !event.is_maintenance() || event.end <= clock::now() {
        return Vec::new();
    }

    let mut by_system = Vec::new();
    for (system, cluster) in &app.clusters {
        if event.concerns(system) {
            by_system.push(affected_on(cluster, person, event).await);
        }
    }
    by_system
}

async fn affected_on(cluster: &Arc<Cluster>, person: &Person, event: &Event) -> Affected {
    let queue = cluster.queue_for(person).await;
    let snapshot = cluster.snapshot();

    workers::run(|| {
        let window = Window::new(event, &snapshot, clock::now());
        let mut records: Vec<&Record> = queue
            .iter()
            .filter(|job| job.is_active() && cluster.may_see_record(person, job))
            .filter(|job| window.affects(&job.unpack_for_table()))
            .collect();

        records.sort_by_cached_key(|job| {
            let is_own = person.unix_name.as_deref() == Some(job.brief().user);
            (!is_own, job.phase != Phase::Running, job.id)
        });

        let count_tasks = |phase: Phase| {
            records.iter().filter(|job| job.phase == phase).map(|job| job.task_count()).sum()
        };
        let rows = records.iter().map(|job| PageRow { job: job.unpack_for_table(), tasks: None });

        Affected {
            system: cluster.system.clone(),
            notice: queue.notice(),
            running: count_tasks(Phase::Running),
            waiting: count_tasks(Phase::Waiting),
            jobs: rows.take(MAX_LISTED_JOBS).filter_map(|row| cluster.view(person, row)).collect(),
            is_cut_short: records.len() > MAX_LISTED_JOBS,
        }
    })
    .await
}

/// When a maintenance begins, and what it takes of one system.
struct Window<'a> {
    start: Timestamp,
    now: Timestamp,
    /// `None` stands for all of them.
    nodes: Option<HashSet<String>>,
    /// The partitions of those nodes. `None` stands for all, also where Slurm hides its nodes.
    partitions: Option<HashSet<&'a str>>,
    takes_all_nodes: bool,
}

impl<'a> Window<'a> {
    fn new(event: &Event, snapshot: &'a Snapshot, now: Timestamp) -> Self {
        let hosts = event.hostlist.as_deref();
        let nodes = hosts.and_then(|hosts| hostlist::expand(hosts, hostlist::MAX_NAMES).ok());
        let partitions = hosts.filter(|_| !snapshot.nodes.is_empty()).map(|hosts| {
            snapshot.nodes_in(hosts).flat_map(|node| &node.partitions).map(String::as_str).collect()
        });

        let takes_all_nodes = hosts.is_none_or(|hosts| {
            !snapshot.nodes.is_empty() && snapshot.nodes_in(hosts).count() == snapshot.nodes.len()
        });

        let nodes = nodes.map(HashSet::from_iter);
        Self { start: event.start, now, nodes, partitions, takes_all_nodes }
    }

    fn affects(&self, job: &Job) -> bool {
        match job.phase() {
            Phase::Running => self.is_reached_by(job) && self.takes_a_node_of(job),
            Phase::Waiting => self.is_reached_by(job) && self.holds_back(job),
            _ => false,
        }
    }

    /// Whether the job's time limit ends after the start. A waiting job is taken to start now.
    fn is_reached_by(&self, job: &Job) -> bool {
        let Some(limit) = job.time_limit.and_then(TimeLimit::seconds) else { return true };
        let seconds_run = if job.phase() == Phase::Running { job.run_seconds(self.now) } else { 0 };

        limit.saturating_sub(seconds_run) > self.start.seconds_since(self.now)
    }

    fn takes_a_node_of(&self, job: &Job) -> bool {
        let (Some(taken), Some(hosts)) = (&self.nodes, &job.hostlist) else { return true };

        hostlist::expand(hosts, hostlist::MAX_NAMES)
            .map_or(true, |names| names.iter().any(|name| taken.contains(name)))
    }

    /// While other nodes stay, only Slurm knows whether the job could run on those.
    fn holds_back(&self, job: &Job) -> bool {
        let lacks_nodes =
            job.reason.as_ref().is_some_and(|code| code.starts_with("ReqNodeNotAvail"));
        let asks_for_its_nodes = self
            .partitions
            .as_ref()
            .is_none_or(|taken| job.partitions().any(|name| taken.contains(name)));

        self.takes_all_nodes || (lacks_nodes && asks_for_its_nodes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp(1_800_000_000);

    fn window() -> Window<'static> {
        Window {
            start: NOW.plus(3600),
            now: NOW,
            nodes: Some(["n2".to_owned()].into()),
            partitions: Some(["gpu"].into()),
            takes_all_nodes: false,
        }
    }

    #[test]
    fn a_running_job_is_affected_if_it_can_still_be_on_one_of_the_nodes() {
        let cases = [
            ("n[1-2]", Some(91), true),
            ("n[1-2]", Some(90), false),
            ("n[1-2]", None, true),
            ("n1,n3", None, false),
        ];

        for (hosts, minutes, expected) in cases {
            let job = Job {
                state: "RUNNING".into(),
                started_at: Some(NOW.plus(-1800)),
                time_limit: minutes.map(TimeLimit::Minutes),
                hostlist: Some(hosts.into()),
                ..Job::default()
            };
            assert_eq!(window().affects(&job), expected, "{hosts} {minutes:?}");
        }
    }

    #[test]
    fn a_waiting_job_is_affected_only_if_the_maintenance_can_be_why_it_waits() {
        let cases = [
            ("ReqNodeNotAvail", "debug,gpu", 61, true),
            ("ReqNodeNotAvail", "debug,gpu", 60, false),
            ("ReqNodeNotAvail", "debug", 61, false),
            ("JobHeldUser", "gpu", 61, false),
        ];

        for (reason, partitions, minutes, expected) in cases {
            let job = Job {
                state: "PENDING".into(),
                reason: Some(reason.into()),
                partition: Some(partitions.into()),
                time_limit: Some(TimeLimit::Minutes(minutes)),
                ..Job::default()
            };
            assert_eq!(window().affects(&job), expected, "{reason} {partitions} {minutes}");
        }
    }
}
