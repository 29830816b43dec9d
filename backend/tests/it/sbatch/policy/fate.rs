//! What becomes of jobs that real sbatch is given.

use hpc_portal_sandbox::Cluster;

use crate::support::{cluster::Commands, eventually};

/// A job is stuck once the scheduler has passed over it this often on an idle cluster.
const IDLE_CYCLES: u64 = 4;
/// These reasons for waiting may be the fault of another job that is stuck.
const BEHIND_OTHERS: [&str; 4] = ["None", "Priority", "Resources", "Nodes required for job"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Ran,
    /// sbatch refused the job, in these words.
    Refused(String),
    /// The job waits for ever, and Slurm gives this reason.
    Stuck(String),
}

fn is_own_fault(reason: &str) -> bool {
    !BEHIND_OTHERS.iter().any(|other| reason.starts_with(other))
}

/// Submits each user's job, all at once, and leaves the queue empty. They must share no limit.
pub async fn submit_all(cluster: &Cluster, jobs: &[(&str, &str)]) -> Vec<Fate> {
    let mut fates = vec![None; jobs.len()];
    let mut waiting = Vec::new();

    for (index, (user, directives)) in jobs.iter().enumerate() {
        let line = format!("sbatch --parsable -o /dev/null {directives} --wrap=true 2>&1 || true");
        let printed = cluster.sh(user, &line);
        match printed.lines().find(|line| line.parse::<u32>().is_ok()) {
            Some(id) => waiting.push((index, id.to_owned())),
            None => fates[index] = Some(Fate::Refused(printed.replace('\n', " "))),
        }
    }

    while !waiting.is_empty() {
        let queue = wait_until_at_rest(cluster).await;
        let reasons: Vec<Option<&str>> = waiting.iter().map(|(_, id)| queue.reason(id)).collect();
        let has_culprit = reasons.iter().flatten().any(|reason| is_own_fault(reason));
        let first_waiting = reasons.iter().position(Option::is_some);

        let mut settled = Vec::new();
        for (position, ((index, id), reason)) in waiting.iter().zip(reasons).enumerate() {
            let is_stuck = |reason: &str| {
                is_own_fault(reason) || (!has_culprit && first_waiting == Some(position))
            };

            fates[*index] = match reason {
                None => Some(Fate::Ran),
                Some(reason) if is_stuck(reason) => Some(Fate::Stuck(reason.to_owned())),
                Some(_) => continue,
            };
            settled.push(id.as_str());
        }

        cluster.sh("root", &format!("scancel --quiet {}", settled.join(" ")));
        waiting.retain(|(index, _)| fates[*index].is_none());
    }

    fates.into_iter().flatten().collect()
}

/// What squeue printed. Each line holds a job's or its array's id, its state and its reason.
struct Queue(String);

impl Queue {
    fn records(&self) -> impl Iterator<Item = [&str; 3]> {
        self.0.lines().map(|line| line.splitn(3, ' ').collect::<Vec<&str>>().try_into().unwrap())
    }

    fn has(&self, wanted_state: &str) -> bool {
        self.records().any(|[_, state, _]| state == wanted_state)
    }

    fn completed_count(&self) -> usize {
        self.records().filter(|[_, state, _]| *state == "COMPLETED").count()
    }

    /// Why a job waits. It is `None` for a job that has run, or an array of which a task has.
    fn reason(&self, id: &str) -> Option<&str> {
        let records: Vec<[&str; 3]> = self.records().filter(|[job, ..]| *job == id).collect();
        if records.iter().any(|[_, state, _]| *state == "COMPLETED") {
            return None;
        }

        let [_, _, reason] = records[0];
        Some(reason)
    }
}

/// Waits until nothing runs, and nothing more starts. It counts the scheduler's cycles, not seconds.
async fn wait_until_at_rest(cluster: &Cluster) -> Queue {
    // How many jobs had completed when the cluster fell idle, and the scheduler's cycle then.
    let mut idle_since: Option<(usize, u64)> = None;

    eventually("the queue to rest", async || {
        let printed = cluster.sh(
            "root",
            "sdiag | awk '/Total cycles/ { print $3; exit }'; squeue -h -a -t all -o '%F %T %r'",
        );

        let (cycle, records) = printed.split_once('\n').unwrap();
        let cycle: u64 = cycle.parse().unwrap();
        let queue = Queue(records.to_owned());

        if ["RUNNING", "COMPLETING", "CONFIGURING"].iter().any(|state| queue.has(state)) {
            idle_since = None;
            return None;
        }

        let completed = queue.completed_count();
        let first_idle_cycle = match idle_since {
            Some((completed_before, first_cycle)) if completed_before == completed => first_cycle,
            _ => cycle,
        };
        idle_since = Some((completed, first_idle_cycle));

        let is_at_rest = !queue.has("PENDING") || cycle >= first_idle_cycle + IDLE_CYCLES;
        is_at_rest.then_some(queue)
    })
    .await
}
