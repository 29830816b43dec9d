//! Submitting a batch job.

use std::collections::BTreeMap;

use hpc_portal_shared::{job::JobId, submission::Resources, units::TimeLimit};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{Error, Session, Version};

pub struct Submission {
    pub script: String,
    pub resources: Resources,
    pub working_directory: String,
    /// The job gets these variables and Slurm's own, and no others.
    pub environment: BTreeMap<String, String>,
    pub comment: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Submitted {
    pub id: JobId,
}

impl Session<'_> {
    pub async fn submit(&self, submission: &Submission) -> Result<Submitted, Error> {
        let body =
            json!({ "script": submission.script, "job": describe(submission, self.version) });
        let reply = self
            .send::<IgnoredAny>(self.controller(Method::POST, "job/submit").json(&body))
            .await?;
        // v0.0.38 can report an error, such as "held", beside the id of a job that exists.
        match (reply.job_id.positive(), reply.error(self.version)) {
            (Some(id), _) => Ok(Submitted { id: JobId::from(id) }),
            (None, Some(error)) => Err(error),
            (None, None) => {
                Err(Error::Unreadable { detail: "neither a job id nor an error".to_owned() })
            }
        }
    }
}

fn describe(submission: &Submission, version: Version) -> Value {
    let resources = &submission.resources;
    let gpus = resources.gpus_per_node.as_ref().map(|gpus| match &gpus.kind {
        Some(kind) => format!("{kind}:{}", gpus.count),
        None => gpus.count.to_string(),
    });
    let tasks = resources
        .tasks_per_node
        .map(|tasks| u32::from(tasks) * u32::from(resources.nodes.unwrap_or(1)));

    // sbatch sets these itself. Without them a bare `srun` starts the wrong number of tasks.
    let mut environment = submission.environment.clone();
    let variables = [
        ("SLURM_NTASKS", tasks.map(|tasks| tasks.to_string())),
        ("SLURM_NPROCS", tasks.map(|tasks| tasks.to_string())),
        ("SLURM_NTASKS_PER_NODE", resources.tasks_per_node.map(|tasks| tasks.to_string())),
        ("SLURM_CPUS_PER_TASK", resources.cpus_per_task.map(|cpus| cpus.to_string())),
        ("SLURM_GPUS_PER_NODE", gpus.clone()),
        ("SLURM_SUBMIT_DIR", Some(submission.working_directory.clone())),
    ];
    environment
        .extend(variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));

    let mut job = json!({
        "name": resources.name,
        "partition": resources.partition,
        "account": resources.account,
        "comment": submission.comment,
        "current_working_directory": submission.working_directory,
        "tasks": tasks,
        "tasks_per_node": resources.tasks_per_node,
        "cpus_per_task": resources.cpus_per_task,
        "memory_per_node": resources.memory_mib_per_node,
    });
    if version.is_legacy() {
        job["environment"] = json!(environment);
        job["nodes"] = json!(resources.nodes.map(|nodes| nodes.to_string()));
        job["gpus_per_node"] = json!(gpus);
        job["time_limit"] = json!(resources.time_limit.map(|limit| match limit {
            TimeLimit::Minutes(minutes) => minutes.to_string(),
            TimeLimit::Unlimited => "UNLIMITED".to_owned(),
        }));
    } else {
        job["environment"] =
            environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
        job["nodes"] = json!(resources.nodes.map(|nodes| nodes.to_string()));
        job["tres_per_node"] = json!(gpus.map(|gpus| format!("gres/gpu:{gpus}")));
        job["time_limit"] = json!(resources.time_limit.map(|limit| match limit {
            // Without "set" the number is ignored, and the job has no limit.
            TimeLimit::Minutes(minutes) => json!({ "set": true, "number": minutes }),
            TimeLimit::Unlimited => json!({ "set": false, "infinite": true }),
        }));
    }
    if let Some(fields) = job.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    job
}
