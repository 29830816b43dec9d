//! A job's fields for v0.0.38, which hands most values to sbatch's own code, as text.

use serde_json::json;

use super::{Fields, Part, fields};

/// Options whose text this version takes as it is, and their fields.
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
    let Part { layout, .. } = part;
    let word_or = |option: &str, bare: &str| {
        let word = part.lowercase(option)?;
        Some(if word.is_empty() { bare.to_owned() } else { word })
    };

    // A most of 0 is none. The list form, `[1, 2]`, is accepted and then ignored.
    let max_nodes = layout.most_nodes.unwrap_or(0);
    let nodes = layout.least_nodes.map(|min_nodes| format!("{min_nodes}-{max_nodes}"));
    let kill_on_invalid = part.lowercase("kill-on-invalid-dep").map(|word| word == "yes");
    let mail_events = part.mail_events().join(",");
    let mail_type = (!mail_events.is_empty()).then_some(mail_events);

    let mut job = fields([
        ("tasks", json!(layout.tasks)),
        ("nodes", json!(nodes)),
        ("exclusive", json!(word_or("exclusive", "exclusive"))),
        ("no_kill", json!(word_or("no-kill", "set"))),
        ("kill_on_invalid_dependency", json!(kill_on_invalid)),
        ("mail_type", json!(mail_type)),
        ("minimum_nodes", part.flag("use-min-nodes")),
        ("no_requeue", part.flag("no-requeue")),
        ("oversubscribe", part.flag("oversubscribe")),
        ("requeue", part.flag("requeue")),
        ("spread_job", part.flag("spread-job")),
    ]);
    job.extend(part.text_fields(&AS_TEXT));
    job
}
