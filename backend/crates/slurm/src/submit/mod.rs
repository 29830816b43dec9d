//! Submitting a batch job: what sbatch would send, in the fields that slurmrestd has.

pub(crate) mod current;
mod legacy;
pub(crate) mod mark;
mod support;
mod tres;
mod variables;

use std::collections::BTreeMap;

use hpc_portal_shared::{
    job::JobId,
    sbatch::{Layout, Options, Rules, values},
    submission::least_gpus,
};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
pub use support::limitations;

use crate::{Error, Rejection, Session, Version};

/// What `--nice` means without a value.
const DEFAULT_NICE: i64 = 100;

pub struct Submission {
    pub script: String,
    /// The job's options: one set, or one for each part of a heterogeneous job.
    pub components: Vec<Options>,
    /// Where sbatch would have been run.
    pub directory: String,
    /// The job gets these variables and Slurm's own, and no others.
    pub environment: BTreeMap<String, String>,
    /// A text that comes back as `Job::mark`, to find the job when the reply is lost.
    pub mark: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Submitted {
    pub id: JobId,
}

impl Session<'_> {
    pub async fn submit(&self, submission: &Submission) -> Result<Submitted, Error> {
        self.submit_with(submission, &[]).await
    }

    /// As `submit`, with arguments for the script. See `Version::carries_arguments`.
    pub async fn submit_with(
        &self,
        submission: &Submission,
        arguments: &[String],
    ) -> Result<Submitted, Error> {
        if !arguments.is_empty() && !self.version.carries_arguments() {
            return Err(Error::BadRequest(format!("{} cannot carry arguments", self.version)));
        }

        let body = submission.body_with(arguments, self.version);
        let request = self.controller(Method::POST, "job/submit").json(&body);
        let reply = self.send::<IgnoredAny>(request).await?;

        // v0.0.38 can report an error, such as "held", beside the id of a job that exists.
        match (reply.job_id.positive(), reply.error(self.version)) {
            (Some(id), _) => Ok(Submitted { id: JobId::from(id) }),
            (None, Some(Error::Denied)) => Err(Error::Rejected {
                why: Rejection::Privileged,
                message: "Access/permission denied".to_owned(),
            }),
            (None, Some(error)) => Err(error),
            (None, None) => {
                Err(Error::Unreadable { detail: "neither a job id nor an error".to_owned() })
            }
        }
    }
}

impl Submission {
    /// The request, as JSON.
    pub fn body(&self, version: Version) -> Value {
        self.body_with(&[], version)
    }

    fn body_with(&self, arguments: &[String], version: Version) -> Value {
        let rules = if version.is_legacy() { Rules::Slurm22 } else { Rules::Current };
        let parts: Vec<Part> = self
            .components
            .iter()
            .map(|options| Part { options, layout: options.layout(rules), version })
            .collect();

        let mut jobs: Vec<Value> =
            (0..parts.len()).map(|index| self.describe(&parts, index, arguments).into()).collect();
        if jobs.len() == 1 {
            json!({ "script": self.script, "job": jobs.pop() })
        } else {
            json!({ "script": self.script, "jobs": jobs })
        }
    }

    /// The fields of the component at `index`.
    fn describe(&self, parts: &[Part], index: usize, arguments: &[String]) -> Fields {
        let part = &parts[index];
        let version = part.version;
        let environment = variables::environment(self, parts, index);

        let mut job =
            if version.is_legacy() { legacy::describe(part) } else { current::describe(part) };
        job.extend(path_fields(part.options, &self.directory));
        job.extend(common_fields(part));
        job.extend(environment_fields(&environment, version));
        job.extend(part.text_fields(&SAME_IN_EVERY_VERSION));
        mark::attach(&mut job, part.options.get("comment"), &self.mark, arguments, version);

        job.retain(|_, value| !value.is_null());
        job
    }
}

fn path_fields(options: &Options, submitted_from: &str) -> Fields {
    let directory = options.working_directory(submitted_from);
    let path = |option: &str| Some(values::path_from(&directory, options.get(option)?));

    fields([
        ("standard_input", json!(path("input").as_deref().unwrap_or("/dev/null"))),
        ("standard_output", json!(path("output"))),
        ("standard_error", json!(path("error"))),
        ("current_working_directory", json!(directory)),
    ])
}

/// The fields that every version has, and whose values must be worked out.
fn common_fields(part: &Part) -> Fields {
    let Part { options, layout, .. } = part;
    let min_cpus_per_node = options.number("mincpus").max(layout.cpus_per_task);
    let nice = options.get("nice").map(|nice| nice.parse().unwrap_or(DEFAULT_NICE));

    fields([
        ("name", json!(options.job_name())),
        ("tasks_per_node", json!(layout.tasks_per_node)),
        ("cpus_per_task", json!(layout.cpus_per_task)),
        ("sockets_per_node", json!(layout.sockets_per_node)),
        ("cores_per_socket", json!(layout.cores_per_socket)),
        ("threads_per_core", json!(layout.threads_per_core)),
        ("minimum_cpus_per_node", json!(min_cpus_per_node)),
        ("memory_per_node", json!(options.mebibytes("mem"))),
        ("memory_per_cpu", json!(options.mebibytes("mem-per-cpu"))),
        ("temporary_disk_per_node", json!(options.mebibytes("tmp"))),
        ("hold", part.flag("hold")),
        ("nice", json!(nice)),
    ])
}

fn environment_fields(environment: &BTreeMap<String, String>, version: Version) -> Fields {
    let job_variables = if version.is_legacy() {
        json!(environment)
    } else {
        environment.iter().map(|(name, value)| format!("{name}={value}")).collect()
    };

    fields([
        ("spank_environment", json!(variables::spank_environment(environment, version))),
        ("environment", job_variables),
    ])
}

type Fields = Map<String, Value>;

/// One component of the job.
struct Part<'a> {
    options: &'a Options,
    layout: Layout,
    version: Version,
}

impl Part<'_> {
    /// An option's value, in lower case.
    fn lowercase(&self, option: &str) -> Option<String> {
        self.options.get(option).map(str::to_ascii_lowercase)
    }

    /// `true` if the option is given. Otherwise it is `null`, which leaves the field out.
    fn flag(&self, option: &str) -> Value {
        if self.options.has(option) { Value::Bool(true) } else { Value::Null }
    }

    /// The text of each option of `table`, under the name of its field.
    fn text_fields(&self, table: &[(&str, &str)]) -> Fields {
        table
            .iter()
            .map(|&(option, field)| (field.to_owned(), json!(self.options.get(option))))
            .collect()
    }

    /// The number of tasks, which may follow from the number of GPUs.
    fn tasks(&self) -> Option<u64> {
        if self.layout.tasks.is_some() {
            return self.layout.tasks;
        }

        let per_gpu =
            self.options.number("ntasks-per-gpu").or(self.options.number("ntasks-per-tres"))?;
        let tasks = per_gpu.saturating_mul(least_gpus(self.options));
        (tasks > 0).then_some(tasks)
    }

    /// The number of tasks on a core. `--hint=multithread` allows any number.
    fn tasks_per_core(&self) -> Option<u64> {
        let is_multithread = self.lowercase("hint").as_deref() == Some("multithread");
        let any_number = is_multithread.then_some(u16::MAX.into());
        self.options.number("ntasks-per-core").or(any_number)
    }

    /// The events to send mail for. Until Slurm 25.05, repeated `--mail-type` options add up.
    fn mail_events(&self) -> Vec<&'static str> {
        let max_settings = if self.version < Version(43) { usize::MAX } else { 1 };
        let last_first = self.options.iter().rev().filter(|setting| setting.name == "mail-type");

        let lists =
            last_first.take(max_settings).map(|setting| values::mail_events(&setting.value));
        lists.filter(|events| !events.contains(&"NONE")).flatten().collect()
    }
}

fn fields<const N: usize>(pairs: [(&str, Value); N]) -> Fields {
    pairs.into_iter().map(|(field, value)| (field.to_owned(), value)).collect()
}

/// Options whose text slurmrestd takes as it is, and their fields.
const SAME_IN_EVERY_VERSION: [(&str, &str); 19] = [
    ("account", "account"),
    ("acctg-freq", "account_gather_frequency"),
    ("array", "array"),
    ("bb", "burst_buffer"),
    ("begin", "begin_time"),
    ("cluster-constraint", "cluster_constraint"),
    ("constraint", "constraints"),
    ("container", "container"),
    ("cpu-freq", "cpu_frequency"),
    ("deadline", "deadline"),
    ("dependency", "dependency"),
    ("licenses", "licenses"),
    ("mail-user", "mail_user"),
    ("mcs-label", "mcs_label"),
    ("partition", "partition"),
    ("prefer", "prefer"),
    ("qos", "qos"),
    ("reservation", "reservation"),
    ("wckey", "wckey"),
];
