//! GPUs and other generic resources, as the TRES lists that slurmrestd takes from v0.0.40.

use hpc_portal_shared::{sbatch::Options, units};
use serde_json::json;

use super::{Fields, fields};

pub(super) fn describe(options: &Options) -> Fields {
    let per_gpu = |amount: Option<u64>| amount.map(|amount| format!("gres/gpu:{amount}"));
    let frequency = options.get("gpu-freq").map(|frequency| format!("gpu:{frequency}"));

    fields([
        ("tres_per_job", json!(gpu_list(options, "gpus"))),
        ("tres_per_node", json!(per_node(options))),
        ("tres_per_socket", json!(gpu_list(options, "gpus-per-socket"))),
        ("tres_per_task", json!(per_task(options))),
        ("tres_bind", json!(bindings(options))),
        ("tres_freq", json!(frequency)),
        ("cpus_per_tres", json!(per_gpu(options.number("cpus-per-gpu")))),
        ("memory_per_tres", json!(per_gpu(options.mebibytes("mem-per-gpu")))),
    ])
}

/// An option's GPUs as a TRES list: `a100:2,1` becomes `gres/gpu:a100:2,gres/gpu:1`.
fn gpu_list(options: &Options, option: &str) -> Option<String> {
    let list = options.get(option)?;
    Some(format!("gres/gpu:{}", list.replace(',', ",gres/gpu:")))
}

fn per_node(options: &Options) -> Option<String> {
    let mut entries = Vec::new();
    entries.extend(gpu_list(options, "gpus-per-node"));

    if let Some(list) = options.get("gres")
        && !list.eq_ignore_ascii_case("none")
    {
        for entry in list.split(',') {
            let bare = entry.trim_start_matches("gres/").trim_start_matches("gres:");
            entries.push(format!("gres/{bare}"));
        }
    }

    join(&entries, ",")
}

pub(super) fn per_task(options: &Options) -> Option<String> {
    let mut entries = Vec::new();

    if let Some(cpus) = options.number("cpus-per-task") {
        entries.push(format!("cpu={cpus}"));
    }
    if let Some(list) = options.get("gpus-per-task") {
        entries.extend(list.split(',').map(gpus_per_task));
    }
    if let Some(list) = options.get("tres-per-task") {
        entries.push(list.replace("gres:", "gres/"));
    }

    join(&entries, ",")
}

/// One entry of `--gpus-per-task` as a TRES: `a100:2` becomes `gres/gpu:a100=2`.
fn gpus_per_task(gpus: &str) -> String {
    match gpus.rsplit_once(':') {
        Some((kind, count)) => format!("gres/gpu:{kind}={count}"),
        None => format!("gres/gpu={gpus}"),
    }
}

/// How resources are bound to tasks. What a task gets of its own is also bound to it, unless the
/// script says otherwise.
pub(super) fn bindings(options: &Options) -> Option<String> {
    let mut bindings = Vec::new();
    if let Some(binding) = options.get("gpu-bind") {
        bindings.push(format!("gres/gpu:{binding}"));
    } else if let Some(binding) = options.get("tres-bind") {
        bindings.push(binding.to_owned());
    }

    let per_task = per_task(options).unwrap_or_default();
    for entry in per_task.split(',').filter_map(|entry| entry.strip_prefix("gres/")) {
        let name = entry.split([':', '=']).next().unwrap_or_default();
        let count = entry.rsplit([':', '=']).next().and_then(units::whole_number).unwrap_or(1);
        if !bindings.iter().any(|binding| binding.contains(name)) {
            bindings.push(format!("gres/{name}:per_task:{count}"));
        }
    }

    join(&bindings, "+")
}

/// The entries as one text, or `None` if there are none.
fn join(entries: &[String], separator: &str) -> Option<String> {
    (!entries.is_empty()).then(|| entries.join(separator))
}
