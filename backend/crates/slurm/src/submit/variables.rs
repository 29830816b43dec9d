//! The variables that sbatch sets itself. Without them a bare `srun` starts the wrong tasks.

use std::collections::BTreeMap;

use hpc_portal_shared::sbatch::{plugins::VARIABLE_PREFIX, values};

use super::{Part, Submission, tres};
use crate::Version;

/// Variables that tell MPI launchers to share the job's cores with its other steps.
const LAUNCHER_HINTS: [(&str, &str); 6] = [
    ("OMPI_MCA_plm_slurm_args", "--external-launcher"),
    ("PRTE_MCA_plm_slurm_args", "--external-launcher"),
    ("HYDRA_BOOTSTRAP", "slurm"),
    ("HYDRA_LAUNCHER_EXTRA_ARGS", "--external-launcher"),
    ("I_MPI_HYDRA_BOOTSTRAP", "slurm"),
    ("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "--external-launcher"),
];

/// Variables by their names without `SLURM_`. One that has no value is not set.
type Variables = Vec<(&'static str, Option<String>)>;

/// The whole environment of the component at `index`.
pub(super) fn environment(
    submission: &Submission,
    parts: &[Part],
    index: usize,
) -> BTreeMap<String, String> {
    let part = &parts[index];
    let mut environment = submission.environment.clone();

    // In this form a plugin's option reaches each srun of the job.
    for (name, value) in plugin_variables(&submission.environment) {
        environment.insert(format!("SLURM_SPANK_{name}"), value.to_owned());
    }

    if !part.version.is_legacy() {
        for (name, value) in LAUNCHER_HINTS {
            environment.entry(name.to_owned()).or_insert_with(|| value.to_owned());
        }
    }

    set_all(&mut environment, job_variables(part, &submission.directory), "");

    // The script runs in the first component, and must see them all.
    if index == 0 {
        for (group, part) in parts.iter().enumerate() {
            for suffix in group_suffixes(group, parts.len()) {
                set_all(&mut environment, task_variables(part), &suffix);
                set_all(&mut environment, gpu_variables(part), &suffix);
            }
        }
    }
    environment
}

fn set_all(environment: &mut BTreeMap<String, String>, variables: Variables, suffix: &str) {
    for (name, value) in variables {
        if let Some(value) = value {
            environment.insert(format!("SLURM_{name}{suffix}"), value);
        }
    }
}

/// What follows the names of one component's variables.
fn group_suffixes(group: usize, group_count: usize) -> Vec<String> {
    if group_count == 1 {
        vec![String::new()]
    } else {
        vec![format!("_HET_GROUP_{group}"), format!("_PACK_GROUP_{group}")]
    }
}

/// The plugins' options again, for their part in the prolog and epilog. v0.0.38 has no such field.
pub(super) fn spank_environment(
    environment: &BTreeMap<String, String>,
    version: Version,
) -> Option<Vec<String>> {
    if version.is_legacy() {
        return None;
    }

    let entries: Vec<String> =
        plugin_variables(environment).map(|(name, value)| format!("{name}={value}")).collect();
    (!entries.is_empty()).then_some(entries)
}

/// The variables that hold the plugins' options. In its copies of them, sbatch writes "(null)" for
/// an option that has no value.
fn plugin_variables(environment: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
    let variables = environment.iter().filter(|(name, _)| name.starts_with(VARIABLE_PREFIX));
    variables.map(|(name, value)| (name.as_str(), if value.is_empty() { "(null)" } else { value }))
}

fn job_variables(part: &Part, directory: &str) -> Variables {
    let text = |option: &str| part.options.get(option).map(str::to_owned);

    vec![
        ("SUBMIT_DIR", Some(directory.to_owned())),
        ("CONTAINER", text("container")),
        ("CONTAINER_ID", text("container-id")),
        ("EXPORT_ENV", text("export").filter(|list| !list.eq_ignore_ascii_case("all"))),
        ("HINT", text("hint")),
        ("JOB_DEPENDENCY", text("dependency")),
    ]
}

fn task_variables(part: &Part) -> Variables {
    let Part { options, layout, .. } = part;
    let number = |number: Option<u64>| number.map(|number| number.to_string());
    let text = |option: &str| options.get(option).map(str::to_owned);

    let tasks = if part.version.is_legacy() { layout.tasks } else { part.tasks() };
    // Later versions set this themselves.
    let distribution = if part.version.is_legacy() { part.lowercase("distribution") } else { None };

    let binding = options.get("mem-bind").and_then(values::memory_binding);
    let has_keyword =
        |word: &str| binding.as_ref().is_some_and(|(keywords, _)| keywords.contains(&word));
    let verbosity = if has_keyword("verbose") { "verbose" } else { "quiet" };

    vec![
        ("NTASKS", number(tasks)),
        ("NPROCS", number(tasks)),
        ("CPUS_PER_TASK", number(layout.cpus_per_task)),
        ("NTASKS_PER_NODE", number(layout.tasks_per_node)),
        ("NTASKS_PER_CORE", number(part.tasks_per_core())),
        ("NTASKS_PER_GPU", text("ntasks-per-gpu")),
        ("NTASKS_PER_SOCKET", text("ntasks-per-socket")),
        ("NTASKS_PER_TRES", text("ntasks-per-tres")),
        ("THREADS_PER_CORE", number(layout.threads_per_core)),
        ("DISTRIBUTION", distribution),
        ("MEM_BIND", text("mem-bind")),
        ("MEM_BIND_SORT", has_keyword("sort").then(|| "sort".to_owned())),
        ("MEM_BIND_VERBOSE", binding.is_some().then(|| verbosity.to_owned())),
    ]
}

fn gpu_variables(part: &Part) -> Variables {
    let text = |option: &str| part.options.get(option).map(str::to_owned);

    let mut variables = vec![
        ("CPUS_PER_GPU", text("cpus-per-gpu")),
        ("GPUS", text("gpus")),
        ("GPU_FREQ", text("gpu-freq")),
        ("GPUS_PER_NODE", text("gpus-per-node")),
        ("GPUS_PER_SOCKET", text("gpus-per-socket")),
        ("MEM_PER_GPU", part.options.mebibytes("mem-per-gpu").map(|size| size.to_string())),
    ];

    if part.version.is_legacy() {
        variables.push(("GPU_BIND", text("gpu-bind")));
        variables.push(("GPUS_PER_TASK", text("gpus-per-task")));
    } else {
        variables.push(("TRES_BIND", tres::bindings(part.options)));
        variables.push(("TRES_PER_TASK", tres::per_task(part.options)));
    }
    variables
}
