//! The generated jobs of the past weeks. A week's jobs are the same whenever they are asked for.

use fastrand::Rng;
use hpc_portal_base::clock::{DAY, HOUR};
use hpc_portal_sandbox::{Ending, PastJob};

use super::{
    plan::{Lane, Plan},
    work::{OUTPUT_PATTERN, Pace},
};

/// The comment of each generated job.
pub const COMMENT: &str = "An example: the demo generated this record, and the job never ran.";

pub const DAYS: i64 = 35;

const MINUTE: i64 = 60;
const WEEK: i64 = 7 * DAY;

/// The jobs that started in the weeks before `now`, in the order in which they were submitted.
pub fn jobs(plan: &Plan, now: i64) -> Vec<PastJob> {
    let since = now - DAYS * DAY;
    let mut jobs = Vec::new();

    for lane in plan.lanes.iter().filter(|lane| !lane.work.fails) {
        for week in since / WEEK..=now / WEEK {
            jobs.extend(week_of_jobs(plan, lane, week, now));
        }
    }

    jobs.retain(|job| job.started_at >= since);
    jobs.sort_by_key(|job| job.submitted_at);
    jobs
}

/// One lane's jobs in one week since 1970. None goes on beyond that week, or beyond `now`.
fn week_of_jobs(plan: &Plan, lane: &Lane, week: i64, now: i64) -> Vec<PastJob> {
    let name_sum: u64 = lane.work.name.bytes().map(u64::from).sum();
    let mut random = Rng::with_seed(week.unsigned_abs() << 16 | name_sum);

    let end = ((week + 1) * WEEK).min(now - MINUTE);
    let mut time = week * WEEK;
    let mut jobs = Vec::new();

    loop {
        time += pause(&mut random, lane.work.pace, time);
        if time + MINUTE > end {
            return jobs;
        }

        let mut job = job(plan, lane, &mut random, time);
        if job.ended_at > end {
            job.ended_at = end;
            job.ending = Ending::Completed;
        }

        time = job.ended_at;
        jobs.push(job);
    }
}

/// The seconds between one job's end and the next one's start. People submit less at weekends.
fn pause(random: &mut Rng, pace: Pace, time: i64) -> i64 {
    // 1970 began on a Thursday.
    let is_weekend = matches!(time / DAY % 7, 2 | 3);

    match pace {
        Pace::Brief => random.i64(10 * HOUR..40 * HOUR),
        _ if is_weekend && random.f64() < 0.5 => random.i64(3 * HOUR..12 * HOUR),
        _ if random.f64() < 0.15 => random.i64(HOUR..5 * HOUR),
        _ => random.i64(MINUTE..20 * MINUTE),
    }
}

fn job(plan: &Plan, Lane { work, first_node }: &Lane, random: &mut Rng, start: i64) -> PastJob {
    let limit = i64::from(work.limit_minutes) * MINUTE;
    let (ending, seconds) = match random.u8(..100) {
        0..5 => (Ending::Failed, random.i64(MINUTE..limit / 4)),
        5..9 => (Ending::Cancelled, random.i64(MINUTE..limit / 2)),
        9..12 => (Ending::TimedOut, limit),
        _ => (Ending::Completed, random.i64(limit / 2..limit * 9 / 10)),
    };

    let node_numbers = *first_node..first_node + work.nodes_per_job();
    let nodes = u32::from(work.nodes_per_job());

    PastJob {
        name: work.name.clone(),
        user: work.user.clone(),
        project: work.project.clone(),
        script: work.script(),
        directory: work.directory(plan.machine),
        output: format!("{}/{OUTPUT_PATTERN}", work.directory(plan.machine)),
        hostlist: plan.hostlist(node_numbers),
        nodes,
        cores: nodes * u32::from(work.cores),
        gpus: nodes * u32::from(work.gpus),
        memory_mib: nodes * u32::from(work.memory_gb) * 1024,
        limit_minutes: work.limit_minutes,
        submitted_at: start - random.i64(1..40 * MINUTE),
        started_at: start,
        ended_at: start + seconds,
        ending,
        efficiency: 0.6 + 0.35 * random.f64(),
    }
}

#[cfg(test)]
mod tests {
    use hpc_portal_sandbox::Machine;

    use super::{super::work, *};

    #[test]
    fn a_later_start_finds_the_same_jobs_and_none_lies_ahead_or_shares_its_nodes() {
        let plan = Plan::new(Machine::Daint, 12, work::of(Machine::Daint).unwrap());
        let now = 1_800_000_000;
        let earlier = jobs(&plan, now);
        let later = jobs(&plan, now + 3 * DAY);

        let starts = |jobs: &[PastJob]| -> Vec<i64> {
            let starts = jobs.iter().map(|job| job.started_at);
            starts.filter(|start| (now - 30 * DAY..now - HOUR).contains(start)).collect()
        };
        assert!(starts(&earlier).len() > 300);
        assert_eq!(starts(&earlier), starts(&later));

        for job in &earlier {
            let rivals = earlier.iter().filter(|other| {
                other.hostlist == job.hostlist
                    && (other.started_at..other.ended_at).contains(&job.started_at)
            });
            assert_eq!(rivals.count(), 1);
            assert!(job.ended_at < now);
        }
    }
}
