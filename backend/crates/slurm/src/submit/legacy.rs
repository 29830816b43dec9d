//! v0.0.38 hands most values to sbatch's own code, as text.

use serde_json::json;

use super::{Fields, Part, fields};

const AS_TEXT: [(&str, &str); 27] = [
    ("core-spec", "core_specification"),
    ("cpus-per-gpu", "cpus_per_gpu"),
    ("delay-boot", "delay_boot"),
    ("exclude", "exclude_nodes"),
    ("gpu-bind", "gpu_binding"),
    ("gpu-freq", "gpu_frequency"),
    ("gpus", "gpus"),
    ("gpus-per-node", "gpus_per_node"),
    ("gpus-per-socket", "gpus_per_socket"),
    ("gpus-per-task", "gpus_per_task"),
    ("gres", "gres"),
    ("gres-flags", "gres_flags"),
    ("mem-bind", "memory_binding"),
    ("mem-per-gpu", "memory_per_gpu"),
    ("nodelist", "nodelist"),
    ("ntasks-per-core", "tasks_per_core"),
    ("ntasks-per-gpu", "ntasks_per_gpu"),
    ("ntasks-per-socket", "tasks_per_socket"),
    ("ntasks-per-tres", "ntasks_per_tres"),
    ("open-mode", "open_mode"),
    ("priority", "priority"),
    ("profile", "profile"),
    ("signal", "signal"),
    ("thread-spec", "thread_specification"),
    ("time", "time_limit"),
    ("time-min", "time_minimum"),
    ("wait-all-nodes", "wait_all_nodes"),
];

pub(super) fn describe(part: &Part) -> Fields {
    let Part { options, layout, .. } = part;
    let flag = |option: &str| json!(options.has(option).then_some(true));
    let or = |option: &str, bare: &str| {
        json!(part.word(option).map(|value| if value.is_empty() { bare.to_owned() } else { value }))
    };
    let mut job = fields([
        ("tasks", json!(layout.tasks)),
        // A most of 0 is none. The list form, `[1, 2]`, is accepted and then ignored.
        (
            "nodes",
            json!(
                layout
                    .least_nodes
                    .map(|least| format!("{least}-{}", layout.most_nodes.unwrap_or(0)))
            ),
        ),
        ("exclusive", or("exclusive", "exclusive")),
        ("no_kill", or("no-kill", "set")),
        (
            "kill_on_invalid_dependency",
            json!(part.word("kill-on-invalid-dep").map(|it| it == "yes")),
        ),
        ("mail_type", json!(Some(part.mail_events().join(",")).filter(|list| !list.is_empty()))),
        ("minimum_nodes", flag("use-min-nodes")),
        ("no_requeue", flag("no-requeue")),
        ("oversubscribe", flag("oversubscribe")),
        ("requeue", flag("requeue")),
        ("spread_job", flag("spread-job")),
    ]);
    job.extend(AS_TEXT.map(|(option, field)| (field.to_owned(), json!(options.get(option)))));
    job
}
