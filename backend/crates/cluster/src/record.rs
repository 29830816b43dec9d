//! A job as the snapshot holds it. A `Job` takes about a kilobyte in a dozen blocks of memory, and
//! this takes under half of that in two.

use std::sync::Arc;

use hpc_portal_shared::{
    job::{Component, Job, JobId, Phase, Sluid, partition_names},
    timestamp::Timestamp,
    units::TimeLimit,
};
use serde::{Deserialize, Serialize};

const CACHE_LINE_BYTES: usize = 64;

/// `Record::unpack`, or `Record::unpack_for_table`.
pub type Unpack = fn(&Record) -> Job;

/// To go through many jobs, look at the fields first, then at the `brief`, and `unpack` last.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub id: JobId,
    pub slurm_job_id: u32,
    pub sluid: Option<Sluid>,
    pub phase: Phase,
    pub priority: Option<u64>,
    pub submitted_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    estimated_start: Option<Timestamp>,
    time_limit: Option<TimeLimit>,
    task_count: u32,
    /// A `Brief`, the `Details` and the `Paths`. Slurm keeps changing the priority of every waiting
    /// job, and its records then all share these.
    packed: Arc<[u8]>,
}

/// What lists of jobs are filtered and sorted by. The fields are those of `Job`.
#[derive(Serialize, Deserialize)]
pub struct Brief<'a> {
    pub user: &'a str,
    pub name: &'a str,
    pub account: Option<&'a str>,
    pub partition: Option<&'a str>,
    pub state: &'a str,
    pub reason: Option<&'a str>,
    pub hostlist: Option<&'a str>,
    pub array_tasks: Option<&'a str>,
    pub nodes: u64,
    pub cores: u64,
    pub gpus: u64,
}

#[derive(Serialize, Deserialize)]
struct Details<'a> {
    qos: Option<&'a str>,
    dependency: Option<&'a str>,
    failed_node: Option<&'a str>,
    mark: Option<&'a str>,
    comment: Option<&'a str>,
    memory_mib: Option<u64>,
    exit_code: Option<u32>,
    signal: Option<u32>,
    component: Option<Component>,
    suspended_seconds: u64,
    restarts: u32,
    eligible_at: Option<i64>,
    suspended_at: Option<i64>,
}

/// They are most of a record's bytes.
#[derive(Default, Serialize, Deserialize)]
struct Paths<'a> {
    working_directory: Option<&'a str>,
    output: Option<&'a str>,
    error_output: Option<&'a str>,
    command: Option<&'a str>,
}

impl Record {
    pub fn new(job: &Job) -> Self {
        let parts = (Brief::of(job), Details::of(job), Paths::of(job));
        let packed = postcard::to_allocvec(&parts).expect("texts and numbers can be packed");

        Self {
            id: job.id,
            slurm_job_id: job.slurm_job_id,
            sluid: job.sluid,
            phase: job.phase(),
            priority: job.priority,
            submitted_at: job.submitted_at,
            started_at: job.started_at,
            ended_at: job.ended_at,
            estimated_start: job.estimated_start,
            time_limit: job.time_limit,
            task_count: job.task_count().try_into().unwrap_or(u32::MAX),
            packed: packed.into(),
        }
    }

    /// The record of a job that is `known` already. It shares with that one what has not changed.
    pub(super) fn after(known: &Arc<Self>, job: &Job) -> Arc<Self> {
        let mut record = Self::new(job);
        if record == **known {
            return known.clone();
        }

        if record.packed == known.packed {
            record.packed = known.packed.clone();
        }
        Arc::new(record)
    }

    pub fn is_active(&self) -> bool {
        self.phase.is_active()
    }

    pub fn is_of_array(&self) -> bool {
        self.id.task.is_some() || self.brief().array_tasks.is_some()
    }

    /// How many jobs this record stands for.
    pub fn task_count(&self) -> u64 {
        self.task_count.into()
    }

    pub fn brief(&self) -> Brief<'_> {
        self.read()
    }

    /// Has the processor fetch the start of these records from memory, all at once. Unpacking one after the
    /// other would wait for each, which takes longer than the unpacking does.
    pub(super) fn prefetch<'a>(records: impl Iterator<Item = &'a Self>) {
        let bytes =
            records.flat_map(|record| record.packed.iter().step_by(CACHE_LINE_BYTES).take(2));
        std::hint::black_box(bytes.fold(0, |sum, byte| sum ^ byte));
    }

    pub fn unpack(&self) -> Job {
        let (brief, details, paths) = self.read();
        self.job(brief, details, paths)
    }

    /// The job without its paths, which no table of jobs shows.
    pub fn unpack_for_table(&self) -> Job {
        let (brief, details) = self.read();
        self.job(brief, details, Paths::default())
    }

    fn job(&self, brief: Brief, details: Details, paths: Paths) -> Job {
        Job {
            id: self.id,
            slurm_job_id: self.slurm_job_id,
            sluid: self.sluid,
            priority: self.priority,
            submitted_at: self.submitted_at,
            started_at: self.started_at,
            ended_at: self.ended_at,
            estimated_start: self.estimated_start,
            time_limit: self.time_limit,

            user: brief.user.to_owned(),
            name: brief.name.to_owned(),
            account: brief.account.map(str::to_owned),
            partition: brief.partition.map(str::to_owned),
            state: brief.state.to_owned(),
            reason: brief.reason.map(str::to_owned),
            hostlist: brief.hostlist.map(str::to_owned),
            array_tasks: brief.array_tasks.map(str::to_owned),
            nodes: brief.nodes,
            cores: brief.cores,
            gpus: brief.gpus,

            qos: details.qos.map(str::to_owned),
            dependency: details.dependency.map(str::to_owned),
            failed_node: details.failed_node.map(str::to_owned),
            mark: details.mark.map(str::to_owned),
            comment: details.comment.map(str::to_owned),
            memory_mib: details.memory_mib,
            exit_code: details.exit_code,
            signal: details.signal,
            component: details.component,
            suspended_seconds: details.suspended_seconds,
            restarts: details.restarts,
            eligible_at: details.eligible_at.map(Timestamp),
            suspended_at: details.suspended_at.map(Timestamp),

            working_directory: paths.working_directory.map(str::to_owned),
            output: paths.output.map(str::to_owned),
            error_output: paths.error_output.map(str::to_owned),
            command: paths.command.map(str::to_owned),
        }
    }

    /// Reads as much of the packed bytes as `T` needs.
    fn read<'a, T: Deserialize<'a>>(&'a self) -> T {
        postcard::from_bytes(&self.packed).expect("`new` has packed these bytes")
    }
}

impl<'a> Brief<'a> {
    pub(super) fn of(job: &'a Job) -> Self {
        Self {
            user: &job.user,
            name: &job.name,
            account: job.account.as_deref(),
            partition: job.partition.as_deref(),
            state: &job.state,
            reason: job.reason.as_deref(),
            hostlist: job.hostlist.as_deref(),
            array_tasks: job.array_tasks.as_deref(),
            nodes: job.nodes,
            cores: job.cores,
            gpus: job.gpus,
        }
    }

    pub fn partitions(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        partition_names(self.partition)
    }
}

impl<'a> Details<'a> {
    fn of(job: &'a Job) -> Self {
        Self {
            qos: job.qos.as_deref(),
            dependency: job.dependency.as_deref(),
            failed_node: job.failed_node.as_deref(),
            mark: job.mark.as_deref(),
            comment: job.comment.as_deref(),
            memory_mib: job.memory_mib,
            exit_code: job.exit_code,
            signal: job.signal,
            component: job.component,
            suspended_seconds: job.suspended_seconds,
            restarts: job.restarts,
            eligible_at: job.eligible_at.map(|time| time.0),
            suspended_at: job.suspended_at.map(|time| time.0),
        }
    }
}

impl<'a> Paths<'a> {
    fn of(job: &'a Job) -> Self {
        Self {
            working_directory: job.working_directory.as_deref(),
            output: job.output.as_deref(),
            error_output: job.error_output.as_deref(),
            command: job.command.as_deref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn text(random: &mut Rng) -> String {
        (0..random.usize(..200)).map(|_| random.char(..)).collect()
    }

    fn maybe<T>(random: &mut Rng, make: impl Fn(&mut Rng) -> T) -> Option<T> {
        random.bool().then(|| make(random))
    }

    fn random_job(random: &mut Rng) -> Job {
        let time = |random: &mut Rng| Timestamp(random.i64(..));
        let number = |random: &mut Rng| random.u32(..);

        Job {
            id: JobId { job: number(random), task: maybe(random, number) },
            slurm_job_id: number(random),
            array_tasks: maybe(random, text),
            name: text(random),
            user: text(random),
            account: maybe(random, text),
            partition: maybe(random, text),
            qos: maybe(random, text),
            state: text(random),
            reason: maybe(random, text),
            priority: maybe(random, |random| random.u64(..)),
            dependency: maybe(random, text),
            estimated_start: maybe(random, time),
            submitted_at: maybe(random, time),
            started_at: maybe(random, time),
            ended_at: maybe(random, time),
            time_limit: maybe(random, number).map(TimeLimit::Minutes),
            nodes: random.u64(..),
            cores: random.u64(..),
            gpus: random.u64(..),
            memory_mib: maybe(random, |random| random.u64(..)),
            hostlist: maybe(random, text),
            exit_code: maybe(random, number),
            signal: maybe(random, number),
            working_directory: maybe(random, text),
            output: maybe(random, text),
            error_output: maybe(random, text),
            failed_node: maybe(random, text),
            comment: maybe(random, text),
            command: maybe(random, text),
            component: maybe(random, number).map(|leader| Component { leader, offset: 1 }),
            suspended_seconds: random.u64(..),
            restarts: number(random),
            eligible_at: maybe(random, time),
            suspended_at: maybe(random, time),
            mark: maybe(random, text),
            sluid: maybe(random, |_| "s539MAPDAMYT00".parse().unwrap()),
        }
    }

    #[test]
    fn every_job_comes_out_as_it_went_in() {
        let random = &mut Rng::with_seed(22);

        for _ in 0..300 {
            let job = random_job(random);
            let record = Record::new(&job);

            assert_eq!(record.unpack(), job);
            assert_eq!(record.brief().name, job.name);

            let without_paths = Job {
                working_directory: None,
                output: None,
                error_output: None,
                command: None,
                ..job
            };
            assert_eq!(record.unpack_for_table(), without_paths);
        }
    }

    #[test]
    fn a_new_priority_makes_no_second_copy_of_the_texts() {
        let job = random_job(&mut Rng::with_seed(1));
        let known = Arc::new(Record::new(&job));
        let reranked =
            Job { priority: Some(7), estimated_start: Some(Timestamp(9)), ..job.clone() };
        let renamed = Job { name: "other".into(), ..job.clone() };

        assert!(Arc::ptr_eq(&Record::after(&known, &job), &known));
        assert!(Arc::ptr_eq(&Record::after(&known, &reranked).packed, &known.packed));
        assert_eq!(Record::after(&known, &reranked).unpack(), reranked);
        assert_eq!(Record::after(&known, &renamed).unpack(), renamed);
    }
}
