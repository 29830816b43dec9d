//! A job's fields from v0.0.40. slurmrestd takes the controller's own, so sbatch's work is done here.

use hpc_portal_shared::{
    hostlist,
    sbatch::values,
    units::{self, TimeLimit},
};
use serde_json::{Value, json};

use super::{Fields, Part, fields, tres};
use crate::Version;

/// How many names a list of nodes may expand to.
const MAX_LISTED_HOSTS: u64 = 100_000;

/// Slurm's "not set", in a field of 16 bits.
const NOT_SET: u64 = 0xfffe;

/// The priority that `--priority=TOP` asks for.
const TOP_PRIORITY: u32 = u32::MAX - 2;

/// Options whose text these versions take as it is, and their fields.
const AS_TEXT: [(&str, &str); 7] = [
    ("batch", "batch_features"),
    ("container-id", "container_id"),
    ("container-type", "container_type"),
    ("context", "selinux_context"),
    ("distribution", "distribution"),
    ("extra", "extra"),
    ("network", "network"),
];

/// Options that these versions take as numbers above zero, and their fields.
const AS_NUMBERS: [(&str, &str); 4] = [
    ("core-spec", "core_specification"),
    ("ntasks-per-socket", "tasks_per_socket"),
    ("segment", "segment_size"),
    ("thread-spec", "thread_specification"),
];

/// An option, the value that it must have if any, and the flag that it sets.
const FLAGS: [(&str, &str, &str); 10] = [
    ("consolidate-segments", "", "CONSOLIDATE_SEGMENTS"),
    ("gres-flags", "disable-binding", "GRES_BINDING_DISABLED"),
    ("gres-flags", "enforce-binding", "GRES_BINDING_ENFORCED"),
    ("kill-on-invalid-dep", "no", "NO_KILL_INVALID_DEPENDENCY"),
    ("kill-on-invalid-dep", "yes", "KILL_INVALID_DEPENDENCY"),
    ("requeue", "expedite", "EXPEDITED_REQUEUE"),
    ("spread-job", "", "SPREAD_JOB"),
    ("spread-segments", "", "SPREAD_SEGMENTS"),
    ("stepmgr", "", "STEPMGR_ENABLED"),
    ("use-min-nodes", "", "PREFER_MINIMUM_NODE_COUNT"),
];

pub(super) fn describe(part: &Part) -> Fields {
    let mut job = scheduling(part);
    job.extend(part.text_fields(&AS_TEXT));
    for (option, field) in AS_NUMBERS {
        let number = part.options.number(option).filter(|number| *number > 0);
        job.insert(field.to_owned(), json!(number));
    }

    job.extend(running(part));
    job.extend(nodes_and_tasks(part));
    job.extend(tres::describe(part.options));
    job.extend(signal(part));
    job.extend(memory_binding(part));
    job
}

/// The fields that decide when and where the job starts.
fn scheduling(part: &Part) -> Fields {
    let options = part.options;
    let switches = options.get("switches").and_then(values::switches);
    let wait_all_nodes = options.number("wait-all-nodes").map(|number| number == 1);

    fields([
        ("flags", json!(flags(part))),
        ("time_limit", options.time("time").map_or(Value::Null, minutes)),
        ("time_minimum", options.time("time-min").map_or(Value::Null, minutes)),
        ("contiguous", part.flag("contiguous")),
        ("overcommit", part.flag("overcommit")),
        ("reboot", part.flag("reboot")),
        ("delay_boot", json!(options.get("delay-boot").and_then(units::seconds))),
        ("priority", json!(priority(part))),
        ("required_switches", json!(switches.map(|(count, _)| count))),
        ("wait_for_switch", json!(switches.and_then(|(_, seconds)| seconds))),
        ("wait_all_nodes", json!(wait_all_nodes)),
        ("shared", json!(sharing(part).map(|mode| [mode]))),
    ])
}

/// The fields that decide what Slurm does while the job runs, and when it fails.
fn running(part: &Part) -> Fields {
    let last_requeue = part.options.iter().rfind(|setting| setting.name.ends_with("requeue"));
    let requeue = last_requeue.map(|setting| setting.name == "requeue");
    let kill_on_node_fail = part.lowercase("no-kill").map(|word| word == "off" || word == "no");

    fields([
        ("requeue", json!(requeue)),
        ("kill_on_node_fail", json!(kill_on_node_fail)),
        ("oom_kill_step", json!(oom_kill_step(part))),
        ("open_mode", json!(open_mode(part).map(|mode| [mode]))),
        ("profile", json!(profile(part))),
        ("mail_type", part.mail_events().into_iter().map(mail_event).collect()),
    ])
}

fn oom_kill_step(part: &Part) -> Option<u64> {
    if part.options.has("oom-kill-step") {
        return Some(part.options.number("oom-kill-step").unwrap_or(1));
    }

    // Left out, it would be 0, and override the site's setting.
    (part.version >= Version(42)).then_some(NOT_SET)
}

fn open_mode(part: &Part) -> Option<&'static str> {
    let mode = part.lowercase("open-mode")?;
    Some(if mode.starts_with('a') { "APPEND" } else { "TRUNCATE" })
}

pub(crate) fn minutes(limit: TimeLimit) -> Value {
    match limit {
        // Without "set" the number is ignored, and the job has no limit.
        TimeLimit::Minutes(minutes) => json!({ "set": true, "number": minutes }),
        TimeLimit::Unlimited => json!({ "set": false, "infinite": true }),
    }
}

fn flags(part: &Part) -> Vec<&'static str> {
    let mut flags = Vec::new();
    for (option, wanted, flag) in FLAGS {
        let Some(list) = part.lowercase(option) else { continue };
        if list.split(',').any(|word| word == wanted) {
            flags.push(flag);
        }
    }

    if part.layout.tasks.is_some() {
        flags.push("EXACT_TASK_COUNT_REQUESTED");
    }
    if part.layout.cpus_per_task.is_some() {
        flags.push("EXACT_CPU_COUNT_REQUESTED");
    }
    flags
}

fn nodes_and_tasks(part: &Part) -> Fields {
    let Part { options, layout, .. } = part;
    let hosts = |option: &str| {
        let names = hostlist::expand(options.get(option)?, MAX_LISTED_HOSTS).ok()?;
        Some([hostlist::compress(&names)])
    };

    let node_counts = options.get("nodes").filter(|nodes| nodes.contains([',', ':']));
    let tasks_per_tres = options.number("ntasks-per-tres").or(options.number("ntasks-per-gpu"));
    let cpus = if options.has("overcommit") {
        layout.least_nodes.unwrap_or(1)
    } else {
        layout.expected_tasks().saturating_mul(layout.cpus_per_task.unwrap_or(1))
    };

    fields([
        ("nodes", json!(node_counts)),
        ("tasks", json!(part.tasks())),
        ("minimum_nodes", json!(layout.least_nodes)),
        ("maximum_nodes", json!(layout.most_nodes)),
        ("minimum_cpus", json!(cpus.min(i32::MAX as u64))),
        ("required_nodes", json!(hosts("nodelist"))),
        ("excluded_nodes", json!(hosts("exclude"))),
        ("tasks_per_core", json!(part.tasks_per_core())),
        ("ntasks_per_tres", json!(tasks_per_tres)),
    ])
}

fn signal(part: &Part) -> Fields {
    let Some(signal) = part.options.get("signal").and_then(values::signal) else {
        return Fields::new();
    };

    let mut flags = Vec::new();
    if signal.to_shell {
        flags.push("BATCH_JOB");
    }
    if signal.for_reservation {
        flags.push("RESERVATION_JOB");
    }

    fields([
        ("kill_warning_signal", json!(signal.number.to_string())),
        ("kill_warning_delay", json!({ "set": true, "number": signal.seconds })),
        ("kill_warning_flags", json!(flags)),
    ])
}

fn memory_binding(part: &Part) -> Fields {
    let Some((keywords, list)) = part.options.get("mem-bind").and_then(values::memory_binding)
    else {
        return Fields::new();
    };

    let flags: Vec<String> = keywords
        .into_iter()
        .filter(|word| !matches!(*word, "quiet" | "nosort"))
        .map(|word| word.trim_end_matches("_mem").to_ascii_uppercase())
        .collect();

    fields([("memory_binding", json!(list)), ("memory_binding_type", json!(flags))])
}

fn sharing(part: &Part) -> Option<String> {
    match part.lowercase("exclusive") {
        Some(mode) if mode.is_empty() || mode == "exclusive" => Some("none".to_owned()),
        None if part.options.has("oversubscribe") => Some("oversubscribe".to_owned()),
        mode => mode,
    }
}

fn priority(part: &Part) -> Option<Value> {
    if part.options.has("hold") {
        return None;
    }

    let requested = part.options.get("priority")?;
    let number = units::whole_number(requested).unwrap_or(TOP_PRIORITY.into());
    if number == 0 {
        return None;
    }

    Some(json!({ "set": true, "number": number }))
}

fn profile(part: &Part) -> Option<Vec<String>> {
    let list = part.lowercase("profile")?.replace("all", "energy,lustre,network,task");
    Some(list.split(',').map(str::to_ascii_uppercase).collect())
}

fn mail_event(event: &str) -> String {
    if let Some(percent) = event.strip_prefix("TIME_LIMIT_") {
        return format!("TIME={percent}%");
    }

    match event {
        "TIME_LIMIT" => "TIME=100%".to_owned(),
        "INVALID_DEPEND" => "INVALID_DEPENDENCY".to_owned(),
        _ => event.to_owned(),
    }
}
