//! Keeping a cluster's queue busy with real jobs, which sleep and print.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::Result;
use hpc_portal_sandbox::{Cluster, Machine};

use super::{
    install::{self, INSTALLED, LOG_DAYS},
    plan::Plan,
    work::{Pace, Work},
};

const ROUND_INTERVAL: Duration = Duration::from_secs(20);
const BRIEF_INTERVAL: Duration = Duration::from_secs(30 * 60);

/// This is more than any fair share is worth, so a visitor's job goes before every filler.
const FILLER_NICENESS: u32 = 100_000;

pub struct Keeper {
    /// Dropping this ends the thread.
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Keeper {
    /// Returns once the first jobs are submitted.
    pub fn start(cluster: Arc<Cluster>, plan: Plan) -> Result<Self> {
        let mut queue = Queue { cluster, plan, last_brief_round: None };

        // A demo that was killed has left its jobs, which were sized for that start's nodes.
        queue.cancel_all()?;
        queue.spare_debug_nodes()?;
        for _ in 0..2 {
            queue.top_up()?;
        }

        let (running, stopped) = mpsc::channel();
        let thread = thread::spawn(move || queue.keep_busy(&stopped));
        Ok(Self { running, thread })
    }

    pub fn stop(self) {
        drop(self.running);
        self.thread.join().ok();
    }
}

struct Queue {
    cluster: Arc<Cluster>,
    plan: Plan,
    last_brief_round: Option<Instant>,
}

/// The ids of the example jobs and arrays that wait or run, by the path of their script.
type ActiveJobs = BTreeMap<String, BTreeSet<String>>;

impl Queue {
    fn keep_busy(mut self, stopped: &Receiver<()>) {
        while stopped.recv_timeout(ROUND_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if let Err(cause) = self.top_up() {
                tracing::warn!("the demo could not submit its example jobs: {cause:#}");
            }
        }

        if let Err(cause) = self.cancel_all() {
            tracing::warn!("the demo could not cancel its example jobs: {cause:#}");
        }
    }

    /// Example jobs are known by their script's path. A visitor's copy of one has another.
    fn active_jobs(&self) -> Result<ActiveJobs> {
        let listing = self.cluster.run("root", &["squeue", "--noheader", "--format=%F %o"])?;

        let mut active = ActiveJobs::new();
        for (id, script) in listing.lines().filter_map(|line| line.split_once(' ')) {
            if script.starts_with(INSTALLED) {
                active.entry(script.to_owned()).or_default().insert(id.to_owned());
            }
        }
        Ok(active)
    }

    fn cancel_all(&self) -> Result<()> {
        let ids: Vec<String> = self.active_jobs()?.into_values().flatten().collect();
        if ids.is_empty() {
            return Ok(());
        }

        // Those that wait go first, or they would start in the others' place.
        let script = format!("scancel -Q --state=pending {0}; scancel -Q {0}", ids.join(" "));
        self.cluster.run("root", &["sh", "-c", &script]).map(drop)
    }

    /// Has Slurm take the two nodes of Castor's `debug` last, so that short tests start at once too.
    fn spare_debug_nodes(&self) -> Result<()> {
        if self.plan.machine == Machine::Castor {
            let nodes = format!("nodename={}", self.plan.hostlist(1..3));
            self.cluster.run("root", &["scontrol", "update", &nodes, "weight=100"])?;
        }
        Ok(())
    }

    /// Submits one job of each script of which the queue has too few, so that their owners take turns.
    fn top_up(&mut self) -> Result<()> {
        let active = self.active_jobs()?;
        let are_brief_due =
            self.last_brief_round.is_none_or(|last| last.elapsed() > BRIEF_INTERVAL);
        if are_brief_due {
            self.last_brief_round = Some(Instant::now());
        }

        let mut scripts: BTreeMap<&str, String> = BTreeMap::new();
        for work in self.plan.lanes.iter().map(|lane| &lane.work) {
            let wanted = match work.pace {
                Pace::Chain => 2,
                Pace::Array => 1,
                Pace::Brief => usize::from(are_brief_due),
                Pace::Filler => 3,
            };
            let present = active.get(&install::script_path(work)).map_or(0, BTreeSet::len);

            if present < wanted {
                *scripts.entry(&work.user).or_default() += &self.submit_commands(work);
            }
        }

        // One user's refusal, such as over a limit that the visitor has set, does not stop the rest.
        for (user, script) in scripts {
            if let Err(cause) = self.cluster.run(user, &["bash", "-lc", &script]) {
                tracing::warn!(user, "Slurm refused an example job: {cause:#}");
            }
        }
        Ok(())
    }

    /// The lines that delete a script's old logs, and submit it once more.
    fn submit_commands(&self, work: &Work) -> String {
        let options = match work.pace {
            Pace::Chain => "--dependency=singleton".to_owned(),
            Pace::Array | Pace::Brief => String::new(),
            Pace::Filler => {
                format!(
                    "--time=30 --nice={FILLER_NICENESS} --exclude={}",
                    self.plan.kept_hostlist()
                )
            }
        };

        format!(
            "mkdir -p {directory}/logs && cd {directory} &&
             find logs -name '{name}-*.out' -mtime +{LOG_DAYS} -delete &&
             sbatch {options} {script}\n",
            directory = work.directory(self.plan.machine),
            name = work.name,
            script = install::script_path(work),
        )
    }
}
