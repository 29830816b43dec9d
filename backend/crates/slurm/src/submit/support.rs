//! Options that some API versions cannot carry. From v0.0.40 an unknown field is only warned of,
//! and the job is queued without it, so these must be caught here.

use hpc_portal_shared::{
    sbatch::{Options, Rules, Setting, values},
    submission::Problem,
};

use crate::Version;

/// API versions, each with the options that it is the first to have a field for.
const FIRST_VERSIONS: [(u8, &[&str]); 5] = [
    // v0.0.38 has a field for --batch, but frees its text before it sends it.
    (
        40,
        &[
            "batch",
            "container-id",
            "context",
            "contiguous",
            "extra",
            "network",
            "overcommit",
            "reboot",
            "switches",
            "tres-bind",
            "tres-per-task",
        ],
    ),
    (41, &["segment", "stepmgr"]),
    (42, &["oom-kill-step"]),
    (44, &["consolidate-segments", "spread-segments"]),
    (45, &["container-type"]),
];

/// What of a job would not reach this Slurm.
pub fn limitations(options: &Options, version: Version) -> Vec<Problem> {
    options.iter().filter_map(|setting| limitation(setting, options, version)).collect()
}

fn limitation(setting: &Setting, options: &Options, version: Version) -> Option<Problem> {
    if let Some(what) = unsupported_part(setting, options, version) {
        let why = format!("this Slurm's web interface ({version}) cannot carry {what}");
        return Some(setting.refusal(&why));
    }

    if setting.name == "distribution" && version.is_legacy() {
        return Some(setting.warning(format!(
            "Over this Slurm's web interface ({version}), --distribution reaches srun but not the choice of cores."
        )));
    }
    None
}

/// What this version cannot carry of a setting, in the words that end the refusal.
fn unsupported_part(
    setting: &Setting,
    options: &Options,
    version: Version,
) -> Option<&'static str> {
    let has_no_field = FIRST_VERSIONS
        .iter()
        .any(|(first, names)| version.0 < *first && names.contains(&setting.name));
    if has_no_field {
        return Some("it");
    }

    let value = setting.value.to_ascii_lowercase();
    let is_legacy = version.is_legacy();
    let lacks_cores =
        (41..45).contains(&version.0) && options.layout(Rules::Current).cores_per_socket.is_some();

    let what = match setting.name {
        "cores-per-socket" | "extra-node-info" if lacks_cores => "a number of cores per socket",
        "hint" if lacks_cores && value == "memory_bound" => "memory_bound",
        "gres-flags" if value.contains("sharing") => "the flags for shared GPUs",
        "exclusive" if value == "topo" && version < Version(41) => "topo",
        "requeue" if value == "expedite" && version < Version(44) => "expedite",
        "core-spec" if value == "0" && !is_legacy => "a count of 0",
        "nodes" if is_legacy && value.contains([',', ':']) => "a list of node counts",
        "distribution" if is_legacy && (value.contains("plane") || options.is_arbitrary()) => {
            "this distribution"
        }
        "signal" if is_legacy && values::signal(&value)?.to_shell => {
            "B:, which sends the signal to the script"
        }
        _ => return None,
    };
    Some(what)
}
