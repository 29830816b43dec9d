//! From v0.0.40, slurmrestd takes the controller's own fields, so sbatch's work is done here.

use hpc_portal_shared::{
    hostlist,
    sbatch::values,
    submission::least_gpus,
    units::{self, TimeLimit},
};
use serde_json::{Value, json};

use super::{Fields, Part, fields};
use crate::Version;

const AS_TEXT: [(&str, &str); 7] = [
    ("batch", "batch_features"),
    ("container-id", "container_id"),
    ("container-type", "container_type"),
    ("context", "selinux_context"),
    ("distribution", "distribution"),
    ("extra", "extra"),
    ("network", "network"),
];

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
    let options = part.options;
    let flag = |option: &str| json!(options.has(option).then_some(true));
    let switches = options.get("switches").and_then(values::switches);
    let requeue =
        options.iter().rfind(|it| it.name.ends_with("requeue")).map(|it| it.name == "requeue");
    let oom_kill_step = match options.has("oom-kill-step") {
        true => options.number("oom-kill-step").or(Some(1)),
        // Left out, it would be 0, and override the site's setting. This is Slurm's "not set".
        false => (part.version >= Version(42)).then_some(0xfffe),
    };
    let mut job = fields([
        ("flags", json!(flags(part))),
        ("time_limit", options.time("time").map_or(Value::Null, minutes)),
        ("time_minimum", options.time("time-min").map_or(Value::Null, minutes)),
        ("contiguous", flag("contiguous")),
        ("overcommit", flag("overcommit")),
        ("reboot", flag("reboot")),
        ("requeue", json!(requeue)),
        ("delay_boot", json!(options.get("delay-boot").and_then(units::seconds))),
        ("kill_on_node_fail", json!(part.word("no-kill").map(|it| it == "off" || it == "no"))),
        ("oom_kill_step", json!(oom_kill_step)),
        (
            "open_mode",
            json!(part.word("open-mode").map(|it| [if it.starts_with('a') {
                "APPEND"
            } else {
                "TRUNCATE"
            }])),
        ),
        ("priority", json!(priority(part))),
        ("profile", json!(profile(part))),
        ("required_switches", json!(switches.map(|(count, _)| count))),
        ("wait_for_switch", json!(switches.and_then(|(_, seconds)| seconds))),
        ("wait_all_nodes", json!(options.number("wait-all-nodes").map(|it| it == 1))),
        ("shared", json!(sharing(part).map(|how| [how]))),
        ("mail_type", part.mail_events().into_iter().map(mail_event).collect()),
    ]);
    job.extend(AS_TEXT.map(|(option, field)| (field.to_owned(), json!(options.get(option)))));
    job.extend(AS_NUMBERS.map(|(option, field)| {
        (field.to_owned(), json!(options.number(option).filter(|n| *n > 0)))
    }));
    for more in [nodes_and_tasks(part), resources(part), signal(part), memory_binding(part)] {
        job.extend(more);
    }
    job
}

pub(crate) fn minutes(limit: TimeLimit) -> Value {
    match limit {
        // Without "set" the number is ignored, and the job has no limit.
        TimeLimit::Minutes(minutes) => json!({ "set": true, "number": minutes }),
        TimeLimit::Unlimited => json!({ "set": false, "infinite": true }),
    }
}

fn flags(part: &Part) -> Vec<&'static str> {
    let is_set = |option: &str, wanted: &str| {
        part.word(option).is_some_and(|it| it.split(',').any(|word| word == wanted))
    };
    let exact = [
        (part.layout.tasks, "EXACT_TASK_COUNT_REQUESTED"),
        (part.layout.cpus_per_task, "EXACT_CPU_COUNT_REQUESTED"),
    ];
    let named =
        FLAGS.into_iter().filter(|(option, value, _)| is_set(option, value)).map(|(.., flag)| flag);
    named.chain(exact.into_iter().filter_map(|(count, flag)| count.and(Some(flag)))).collect()
}

fn nodes_and_tasks(part: &Part) -> Fields {
    let Part { options, layout, .. } = part;
    let hosts = |option: &str| {
        Some([hostlist::compress(&hostlist::expand(options.get(option)?, 100_000).ok()?)])
    };
    let sizes = options.get("nodes").filter(|nodes| nodes.contains([',', ':']));
    let cpus = match options.has("overcommit") {
        true => layout.least_nodes.unwrap_or(1),
        false => layout.expected_tasks().saturating_mul(layout.cpus_per_task.unwrap_or(1)),
    };
    let any_number_per_core =
        part.word("hint").filter(|hint| hint == "multithread").and(Some(u16::MAX.into()));
    fields([
        ("nodes", json!(sizes)),
        ("tasks", json!(part.tasks())),
        ("minimum_nodes", json!(layout.least_nodes)),
        ("maximum_nodes", json!(layout.most_nodes)),
        ("minimum_cpus", json!(cpus.min(i32::MAX as u64))),
        ("required_nodes", json!(hosts("nodelist"))),
        ("excluded_nodes", json!(hosts("exclude"))),
        ("tasks_per_core", json!(options.number("ntasks-per-core").or(any_number_per_core))),
        (
            "ntasks_per_tres",
            json!(options.number("ntasks-per-tres").or(options.number("ntasks-per-gpu"))),
        ),
    ])
}

impl Part<'_> {
    pub(super) fn tasks(&self) -> Option<u64> {
        let per_gpu =
            self.options.number("ntasks-per-gpu").or(self.options.number("ntasks-per-tres"));
        self.layout.tasks.or_else(|| {
            Some(per_gpu?.saturating_mul(least_gpus(self.options))).filter(|it| *it > 0)
        })
    }

    /// `a100:2,1` becomes `gres/gpu:a100:2,gres/gpu:1`.
    fn gpu_list(&self, option: &str) -> Option<String> {
        Some(format!("gres/gpu:{}", self.options.get(option)?.replace(',', ",gres/gpu:")))
    }

    pub(super) fn tres_per_task(&self) -> Option<String> {
        let gpus =
            self.options.get("gpus-per-task").into_iter().flat_map(|list| list.split(',')).map(
                |gpus| match gpus.rsplit_once(':') {
                    Some((kind, count)) => format!("gres/gpu:{kind}={count}"),
                    None => format!("gres/gpu={gpus}"),
                },
            );
        let cpus = self.options.number("cpus-per-task").map(|cpus| format!("cpu={cpus}"));
        let given = self.options.get("tres-per-task").map(|list| list.replace("gres:", "gres/"));
        joined(cpus.into_iter().chain(gpus).chain(given), ",")
    }

    /// What a task gets of its own is also bound to it, unless the script says otherwise.
    pub(super) fn tres_bind(&self) -> Option<String> {
        let of_gpus = self.options.get("gpu-bind").map(|how| format!("gres/gpu:{how}"));
        let mut bindings: Vec<String> =
            of_gpus.or(self.options.get("tres-bind").map(str::to_owned)).into_iter().collect();
        for entry in self
            .tres_per_task()
            .unwrap_or_default()
            .split(',')
            .filter_map(|it| it.strip_prefix("gres/"))
        {
            let name = entry.split([':', '=']).next().unwrap_or_default();
            let count = entry.rsplit([':', '=']).next().and_then(units::whole_number).unwrap_or(1);
            if !bindings.iter().any(|binding| binding.contains(name)) {
                bindings.push(format!("gres/{name}:per_task:{count}"));
            }
        }
        joined(bindings, "+")
    }
}

fn joined(parts: impl IntoIterator<Item = String>, joint: &str) -> Option<String> {
    parts.into_iter().reduce(|all, part| all + joint + &part)
}

fn resources(part: &Part) -> Fields {
    let options = part.options;
    let generic = options
        .get("gres")
        .filter(|list| !list.eq_ignore_ascii_case("none"))
        .into_iter()
        .flat_map(|list| list.split(','));
    let generic = generic.map(|entry| {
        format!("gres/{}", entry.trim_start_matches("gres/").trim_start_matches("gres:"))
    });
    let per_gpu = |amount: Option<u64>| json!(amount.map(|amount| format!("gres/gpu:{amount}")));
    fields([
        ("tres_per_job", json!(part.gpu_list("gpus"))),
        (
            "tres_per_node",
            json!(joined(part.gpu_list("gpus-per-node").into_iter().chain(generic), ",")),
        ),
        ("tres_per_socket", json!(part.gpu_list("gpus-per-socket"))),
        ("tres_per_task", json!(part.tres_per_task())),
        ("tres_bind", json!(part.tres_bind())),
        ("tres_freq", json!(options.get("gpu-freq").map(|how| format!("gpu:{how}")))),
        ("cpus_per_tres", per_gpu(options.number("cpus-per-gpu"))),
        ("memory_per_tres", per_gpu(options.mebibytes("mem-per-gpu"))),
    ])
}

fn signal(part: &Part) -> Fields {
    let Some(signal) = part.options.get("signal").and_then(values::signal) else {
        return Fields::new();
    };
    let flags = [(signal.to_shell, "BATCH_JOB"), (signal.for_reservation, "RESERVATION_JOB")];
    fields([
        ("kill_warning_signal", json!(signal.number.to_string())),
        ("kill_warning_delay", json!({ "set": true, "number": signal.seconds })),
        (
            "kill_warning_flags",
            flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).collect(),
        ),
    ])
}

fn memory_binding(part: &Part) -> Fields {
    let Some((keywords, list)) = part.options.get("mem-bind").and_then(values::memory_binding)
    else {
        return Fields::new();
    };
    let flags = keywords.into_iter().filter(|word| !matches!(*word, "quiet" | "nosort"));
    fields([
        ("memory_binding", json!(list)),
        (
            "memory_binding_type",
            flags.map(|word| word.trim_end_matches("_mem").to_ascii_uppercase()).collect(),
        ),
    ])
}

fn sharing(part: &Part) -> Option<String> {
    match part.word("exclusive") {
        Some(how) if how.is_empty() || how == "exclusive" => Some("none".to_owned()),
        None if part.options.has("oversubscribe") => Some("oversubscribe".to_owned()),
        how => how,
    }
}

fn priority(part: &Part) -> Option<Value> {
    let asked = part.options.get("priority").filter(|_| !part.options.has("hold"))?;
    let top = u64::from(u32::MAX - 2);
    let number = Some(units::whole_number(asked).unwrap_or(top)).filter(|number| *number > 0)?;
    Some(json!({ "set": true, "number": number }))
}

fn profile(part: &Part) -> Option<Vec<String>> {
    let list = part.word("profile")?.replace("all", "energy,lustre,network,task");
    Some(list.split(',').map(str::to_ascii_uppercase).collect())
}

fn mail_event(event: &str) -> String {
    match (event, event.strip_prefix("TIME_LIMIT_")) {
        ("TIME_LIMIT", _) => "TIME=100%".to_owned(),
        ("INVALID_DEPEND", _) => "INVALID_DEPENDENCY".to_owned(),
        (_, Some(percent)) => format!("TIME={percent}%"),
        _ => event.to_owned(),
    }
}
