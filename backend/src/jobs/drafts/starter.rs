//! The script that the composer offers to someone who brings none.

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{
    job::JobId,
    names::{self, SystemName},
    sbatch::edit,
    submission::Draft,
};

use super::OpenedDraft;
use crate::{app::App, failure::Failure, jobs::find::FoundJob};

const STARTER_SCRIPT: &str = r#"#!/bin/bash
#SBATCH --job-name=my-job
#SBATCH --time=0:10:00
#SBATCH --nodes=1

echo "Job $SLURM_JOB_ID runs on $SLURM_JOB_NODELIST"
for step in $(seq 30); do
  echo "step $step of 30"
  sleep 1
done
"#;

/// A short first job, which asks for a GPU on a system that has any.
pub fn starter(snapshot: &Snapshot) -> Draft {
    let has_gpus = snapshot.nodes.iter().any(|node| !node.gpus.is_empty());
    Draft { script: starter_script(has_gpus), ..Draft::default() }
}

/// The same job in one partition. It asks for a GPU if that has any.
pub fn starter_in(snapshot: &Snapshot, partition: &str) -> Draft {
    let mut nodes = snapshot.nodes.iter();
    let has_gpus = nodes
        .any(|node| !node.gpus.is_empty() && node.partitions.iter().any(|name| name == partition));

    let script = edit::set(&starter_script(has_gpus), 0, "partition", partition);
    Draft { script, ..Draft::default() }
}

/// Opens the starter, to run in an earlier job's folder once that has succeeded.
pub async fn open_starter_after(
    app: &App,
    person: &Person,
    system: &SystemName,
    earlier: JobId,
) -> Result<OpenedDraft, Failure> {
    let found = FoundJob::recall(app, person, system, &earlier.to_string()).await?;
    let script = starter(&found.cluster.snapshot()).script;

    let draft = Draft {
        script: edit::set(&script, 0, "dependency", &format!("afterok:{earlier}")),
        directory: found.job.working_directory,
        ..Draft::default()
    };
    Ok(OpenedDraft {
        draft,
        notice: Some(format!("This will start once job {earlier} has succeeded.")),
    })
}

/// Opens the starter in a partition that an address names.
pub fn open_starter_in(
    app: &App,
    system: &SystemName,
    partition: &str,
) -> Result<OpenedDraft, Failure> {
    let snapshot = app.cluster(system)?.snapshot();

    // An address must not be able to put any other text into a script.
    if !snapshot.partitions.iter().any(|known| known.name == partition) {
        return Err(Failure::not_found(format!("Slurm shows no partition “{partition}”.")));
    }
    Ok(OpenedDraft { draft: starter_in(&snapshot, partition), notice: None })
}

/// Opens the starter for a project that an address names.
pub fn open_starter_for(
    app: &App,
    system: &SystemName,
    project: &str,
) -> Result<OpenedDraft, Failure> {
    // An address must not be able to put any other text into a script.
    if !names::is_unix_name(project) {
        return Err(Failure::not_found(format!("“{project}” is no project's name.")));
    }

    let script =
        edit::set(&starter(&app.cluster(system)?.snapshot()).script, 0, "account", project);
    Ok(OpenedDraft { draft: Draft { script, ..Draft::default() }, notice: None })
}

/// A starter's script, less its lines on the GPU.
pub fn starter_without_gpu(script: &str) -> String {
    let is_on_gpu = |line: &str| line.contains("--gpus-per-node") || line.contains("CUDA_");
    script.split_inclusive('\n').filter(|line| !is_on_gpu(line)).collect()
}

fn starter_script(has_gpus: bool) -> String {
    if !has_gpus {
        return STARTER_SCRIPT.to_owned();
    }

    edit::set(STARTER_SCRIPT, 0, "gpus-per-node", "1")
        .replace("for step", "echo \"CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES\"\nfor step")
}
