//! What a running job sees.

use std::collections::BTreeSet;

use hpc_portal_sandbox::{Cluster, Release};

use super::{submit_by_portal, submit_by_sbatch, wait_for_end};
use crate::support::{
    cluster::{self, Commands},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(a_job_has_the_same_variables_and_tasks, module_and_srun_work_as_over_ssh);

/// Prints a job's variables and tasks. It leaves out ids, times and ports, which differ between any
/// two jobs, and the variables that describe the shell that ran sbatch.
const REPORT: &str = r#"
env | grep -E '^(SLURM|CUDA|OMPI|PRTE|HYDRA|I_MPI|MESH)' |
  grep -vE '^SLURM_(JOB_?ID|ARRAY_JOB_ID|TASK_PID|JOB_(START|END)_TIME|SUBMIT_HOST|PRIO_PROCESS|UMASK|RLIMIT|GET_USER_ENV|CONF|WORKING_CLUSTER)'
srun sh -c 'echo task $SLURM_PROCID of $SLURM_NTASKS on $SLURMD_NODENAME with $SLURM_CPUS_ON_NODE cpus, gpus $CUDA_VISIBLE_DEVICES'
"#;

async fn output(cluster: &Cluster, id: &str) -> String {
    wait_for_end(cluster, id).await;
    cluster.sh("alice", &format!("cat slurm-{id}[._]*out"))
}

async fn a_job_has_the_same_variables_and_tasks(release: Release) {
    let cluster = cluster::own("same-variables", release, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let alice = portal.api("alice").await;

    let mut differences = Vec::new();
    for (directives, task_count) in [
        ("-N2 --ntasks-per-node=2 -c3 --gpus-per-node=m2090:1", 4),
        ("-n3 --mem-per-cpu=100 --export=ALL,MESH=fine", 3),
        ("-n4 --gpus-per-task=1 -c2", 4),
        ("--gpus=2 --cpus-per-gpu=2 --mem-per-gpu=1G --gpu-bind=closest", 1),
        ("-N2 --gres=gpu:2 --exclusive --open-mode=append", 2),
        ("--ntasks-per-gpu=2 --gpus-per-node=1 -N1", 2),
        ("-N2 -n4 -m cyclic --hint=nomultithread --mem-bind=verbose,local", 4),
        ("--array=1-5:2%1 --gres=gpu:1 --dependency=singleton", 1),
        ("-n2\n#SBATCH hetjob\n#SBATCH -n1 -c2 --gpus=1", 2),
    ] {
        let script = format!("#!/bin/bash\n#SBATCH -t5 -J same {directives}\n{REPORT}");
        let their_id = submit_by_sbatch(&cluster, &script).unwrap();
        let their_output = output(&cluster, &their_id).await;
        let our_id = submit_by_portal(&alice, &script).await.map_err(|answer| answer.text).unwrap();
        let our_output = output(&cluster, &our_id).await;

        let theirs: BTreeSet<&str> = their_output.lines().collect();
        let ours: BTreeSet<&str> = our_output.lines().collect();
        let started_tasks: BTreeSet<&str> =
            ours.iter().filter_map(|line| line.strip_prefix("task ")?.split(' ').next()).collect();
        assert!(ours.len() > 20 && started_tasks.len() == task_count, "{directives}: {ours:#?}");

        for line in theirs.difference(&ours) {
            differences.push(format!("{directives}: only sbatch: {line}"));
        }
        for line in ours.difference(&theirs) {
            differences.push(format!("{directives}: only portal: {line}"));
        }
    }

    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

async fn module_and_srun_work_as_over_ssh(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let alice = portal.api("alice").await;

    let commands = "module load hello\nsrun hello\necho line $LINENO; env | grep -c PORTAL_";
    let python = "import subprocess\nsubprocess.run(['bash', '-c', 'module load hello; srun hello; echo line 4; echo 0'])";

    for script in [
        format!("#!/bin/bash\r\n{}", commands.replace('\n', "\r\n")),
        format!("#!/usr/bin/env bash\n{commands}"),
        format!("#!/bin/bash -eu\n{commands}"),
        format!("#!/usr/bin/python3\n{python}"),
        commands.to_owned(),
    ] {
        let id = alice.submit(&script).await;
        let printed = output(cluster, &id).await;
        assert!(
            printed.starts_with("Hello from castor0") && printed.ends_with("\nline 4\n0"),
            "{script}\n{printed}"
        );
    }
}
