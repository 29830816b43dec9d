//! What a finished job used of what it held.

use hpc_portal_shared::{
    job::{Efficiency, Job, Measure, Phase, Step},
    units,
    units::TimeLimit,
    words,
};

/// Slurm samples memory every 30 seconds unless told otherwise, so a shorter run says too little.
const LEAST_SECONDS_FOR_ADVICE: f64 = 60.0;
const HEADROOM: f64 = 1.5;

pub(super) fn of(job: &Job, steps: &[Step]) -> Efficiency {
    let seconds = job.run_seconds(job.ended_at.unwrap_or_default()) as f64;
    let peak = peak_bytes(steps);
    let gpu_seconds = steps
        .iter()
        .filter_map(|step| Some(step.gpu_percent? as f64 / 100.0 * step.seconds as f64))
        .reduce(|sum, more| sum + more);
    let mut it = Efficiency {
        cpu: Measure {
            used: Some(steps.iter().map(|step| step.cpu_seconds).sum()).filter(|used| *used > 0.0),
            held: Some(job.cores as f64 * seconds),
        },
        memory: Measure {
            used: peak.map(|bytes| bytes as f64 / f64::from(1 << 20)),
            held: job.memory_mib.map(|size| size as f64),
        },
        time: Measure {
            used: Some(seconds),
            held: job.time_limit.and_then(TimeLimit::seconds).map(|limit| limit as f64),
        },
        gpu: (job.gpus > 0)
            .then_some(Measure { used: gpu_seconds, held: Some(job.gpus as f64 * seconds) }),
        advice: Vec::new(),
    };
    it.advice = match job.phase() {
        _ if seconds < LEAST_SECONDS_FOR_ADVICE => {
            vec!["It ran for under a minute, which is too short to judge.".to_owned()]
        }
        Phase::Succeeded => advice(job, &it, seconds),
        // A job that stopped early shows nothing about what a whole run needs.
        _ => Vec::new(),
    };
    it
}

/// Steps that run side by side add up. Their peaks may not have met, so this is at most too high.
fn peak_bytes(steps: &[Step]) -> Option<u64> {
    // In one second, the steps that end come before those that start.
    let mut changes: Vec<(i64, i64)> = Vec::new();
    for step in steps {
        let Some(bytes) = step.memory_bytes.and_then(|bytes| i64::try_from(bytes).ok()) else {
            continue;
        };
        let start = step.started_at.unwrap_or_default();
        let end = start.plus(i64::try_from(step.seconds.max(1)).unwrap_or(i64::MAX));
        changes.extend([(start.0, bytes), (end.0, -bytes)]);
    }
    changes.sort_unstable();

    let in_use = changes.iter().scan(0_i64, |sum, (_, change)| {
        *sum = sum.saturating_add(*change);
        Some(sum.unsigned_abs())
    });
    in_use.max()
}

fn advice(job: &Job, it: &Efficiency, seconds: f64) -> Vec<String> {
    let when = |measure: Measure, test: fn(f64) -> bool| {
        measure.used.filter(|_| measure.percent().is_some_and(test))
    };
    let per_node = |mib: f64| {
        units::sbatch_size(
            ((mib * HEADROOM / job.nodes.max(1) as f64) as u64).max(1).next_multiple_of(256),
        )
    };
    let longer = |used: f64| {
        TimeLimit::Minutes(((used * HEADROOM / 60.0).ceil() as u32).next_multiple_of(5))
            .for_sbatch()
    };
    [
        when(it.cpu, |percent| percent < 50.0).filter(|_| job.cores > 1).map(|used| {
            format!("On average it kept {} of its {} busy. Ask for fewer, or check that the program runs in parallel.", words::figure(used / seconds), words::count(job.cores, "core"))
        }),
        when(it.memory, |percent| percent < 40.0).filter(|_| job.memory_mib > Some(1024)).map(|used| format!("--mem={} would have been enough.", per_node(used))),
        when(it.memory, |percent| percent > 90.0).map(|used| format!("It came close to its memory. --mem={} is safer.", per_node(used))),
        it.gpu.and_then(|gpu| when(gpu, |percent| percent < 30.0)).map(|_| "Its GPUs were mostly idle. Check that the program uses them, and that data reaches them fast enough.".to_owned()),
        when(it.time, |percent| percent < 33.0).filter(|_| it.time.held > Some(900.0)).map(|used| format!("--time={} would have been enough, and a shorter job starts sooner.", longer(used))),
        when(it.time, |percent| percent > 90.0).map(|used| format!("It came close to its time limit. --time={} is safer.", longer(used))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[cfg(test)]
mod tests {
    use hpc_portal_shared::timestamp::Timestamp;

    use super::*;

    fn hour_long_job() -> Job {
        Job {
            state: "COMPLETED".to_owned(),
            started_at: Some(Timestamp(1000)),
            ended_at: Some(Timestamp(4600)),
            time_limit: Some(TimeLimit::Minutes(600)),
            nodes: 2,
            cores: 8,
            gpus: 2,
            memory_mib: Some(16_384),
            ..Job::default()
        }
    }

    #[test]
    fn a_wasteful_job_is_told_what_would_do() {
        let step = Step {
            seconds: 3600,
            cpu_seconds: 3600.0,
            memory_bytes: Some(4 << 30),
            gpu_percent: Some(40),
            ..Step::default()
        };
        let it = of(&hour_long_job(), &[step]);
        assert_eq!(
            [it.cpu, it.memory, it.time, it.gpu.unwrap()].map(|it| it.percent().unwrap().round()),
            [13.0, 25.0, 10.0, 20.0]
        );
        for part in ["kept 1 of its 8 cores", "--mem=3G", "mostly idle", "--time=1:30:00"] {
            assert!(it.advice.join(" ").contains(part), "{part}: {:?}", it.advice);
        }
    }

    #[test]
    fn steps_add_up_only_while_they_run_side_by_side() {
        let step = |start: i64| Step {
            started_at: Some(Timestamp(start)),
            seconds: 70,
            memory_bytes: Some(305 << 20),
            ..Step::default()
        };
        let peak = |starts: [i64; 4]| of(&hour_long_job(), &starts.map(step)).memory.used;
        assert_eq!([peak([0, 0, 1, 1]), peak([0, 70, 140, 210])], [Some(1220.0), Some(305.0)]);
    }

    #[test]
    fn what_was_not_measured_gets_no_figure_and_no_advice() {
        let it = of(&hour_long_job(), &[Step { seconds: 3600, ..Step::default() }]);
        assert_eq!([it.cpu.used, it.memory.used, it.gpu.unwrap().used], [None; 3]);
        assert_eq!(it.advice.len(), 1);
    }
}
