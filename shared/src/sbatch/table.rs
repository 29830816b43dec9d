//! Every option of sbatch, from Slurm 22.05 to 26.05.

use super::values::Kind::{self, *};

/// Whether an option takes a value, and of what kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value(Kind),
    /// The value counts only when it is attached: `--nice=5`.
    Optional(Kind),
}

/// What the portal does with an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The option is passed on to Slurm.
    Translated,
    /// The job is the same without the option, for this reason.
    Needless(&'static str),
    /// The option cannot be passed on, for this reason.
    Refused(&'static str),
}

/// An option that sbatch knows.
#[derive(Debug, PartialEq, Eq)]
pub struct Known {
    pub name: &'static str,
    pub short: Option<char>,
    pub takes: Takes,
    pub fate: Fate,
}

impl Known {
    const fn new(name: &'static str, takes: Takes) -> Self {
        Self { name, short: None, takes, fate: Fate::Translated }
    }

    pub(super) const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub(super) const fn needless(self, why: &'static str) -> Self {
        Self { fate: Fate::Needless(why), ..self }
    }

    const fn refused(self, why: &'static str) -> Self {
        Self { fate: Fate::Refused(why), ..self }
    }
}

pub(super) const fn flag(name: &'static str) -> Known {
    Known::new(name, Takes::Nothing)
}

pub(super) const fn value(name: &'static str, kind: Kind) -> Known {
    Known::new(name, Takes::Value(kind))
}

const fn optional(name: &'static str, kind: Kind) -> Known {
    Known::new(name, Takes::Optional(kind))
}

const ONLY_PRINTS: &str = "it only changes what sbatch prints";
const NO_JOB: &str = "it makes sbatch print something instead of submitting";
const OTHER_CLUSTER: &str = "a job goes to the system that you chose in the portal";
const OTHER_USER: &str = "a job runs as you, in your own groups";
const NO_FIELD: &str = "Slurm's web interface has no field for it";
const NOT_A_BATCH_JOB: &str = "it does not make an ordinary batch job";

pub static OPTIONS: &[Known] = &[
    value("account", Text).short('A'),
    value("acctg-freq", Text),
    value("array", Array).short('a'),
    value("autocomplete", Text).refused(NO_JOB),
    value("batch", Text),
    value("bb", Text),
    value("bbf", Text).refused("sbatch itself reads that file; put its lines in the script"),
    value("begin", Moment).short('b'),
    value("chdir", Text).short('D'),
    value("cluster", Text).refused(OTHER_CLUSTER),
    value("cluster-constraint", Text),
    value("clusters", Text).short('M').refused(OTHER_CLUSTER),
    value("comment", Text),
    flag("consolidate-segments"),
    value("constraint", Text).short('C'),
    value("container", Text),
    value("container-id", Text),
    value("container-type", Text),
    value("context", Text),
    flag("contiguous"),
    value("core-spec", Small).short('S'),
    value("cores-per-socket", Count),
    value("cpu-freq", Text),
    value("cpus-per-gpu", Count),
    value("cpus-per-task", Count).short('c'),
    value("deadline", Moment),
    value("delay-boot", Time),
    value("dependency", Dependency).short('d'),
    value("distribution", Distribution).short('m'),
    value("error", Text).short('e'),
    value("exclude", Hosts).short('x'),
    optional("exclusive", OneOf(&["exclusive", "oversubscribe", "user", "mcs", "topo"])),
    value("export", Text),
    value("export-file", Text).refused("sbatch itself reads that file; use --export=NAME=value"),
    flag("external").refused(NOT_A_BATCH_JOB),
    value("extra", Text),
    value("extra-node-info", Cores).short('B'),
    optional("get-user-env", Text),
    value("gid", Text).refused(OTHER_USER),
    value("gpu-bind", Text),
    value("gpu-freq", Text),
    value("gpus", Gpus).short('G'),
    value("gpus-per-node", Gpus),
    value("gpus-per-socket", Gpus),
    value("gpus-per-task", Gpus),
    value("gres", Gres),
    value(
        "gres-flags",
        ListOf(&[
            "disable-binding",
            "enforce-binding",
            "multiple-tasks-per-sharing",
            "one-task-per-sharing",
        ]),
    ),
    flag("help").short('h').refused(NO_JOB),
    value("hint", OneOf(&["compute_bound", "memory_bound", "multithread", "nomultithread"])),
    flag("hold").short('H'),
    flag("ignore-pbs"),
    value("input", Text).short('i'),
    value("job-name", Text).short('J'),
    value("kill-on-invalid-dep", OneOf(&["yes", "no"])),
    value("licenses", Text).short('L'),
    value("mail-type", MailTypes),
    value("mail-user", Text),
    value("mcs-label", Text),
    value("mem", Size),
    value("mem-bind", MemoryBinding),
    value("mem-per-cpu", Size),
    value("mem-per-gpu", Size),
    value("mem-update", Text).refused("the portal cannot pass it on"),
    value("mincpus", Count),
    value("network", Text),
    optional("nice", Signed),
    optional("no-kill", OneOf(&["set", "off", "no"])).short('k'),
    flag("no-requeue"),
    value("nodefile", Text).short('F').refused("sbatch itself reads that file; use --nodelist"),
    value("nodelist", Hosts).short('w'),
    value("nodes", Nodes).short('N'),
    value("ntasks", Large).short('n'),
    value("ntasks-per-core", Count),
    value("ntasks-per-gpu", Count),
    value("ntasks-per-node", Count),
    value("ntasks-per-socket", Count),
    value("ntasks-per-tres", Count),
    optional("oom-kill-step", OneOf(&["0", "1"])),
    value("open-mode", OneOf(&["append", "truncate", "a", "t"])),
    value("output", Text).short('o'),
    flag("overcommit").short('O'),
    flag("oversubscribe").short('s'),
    flag("parsable").needless(ONLY_PRINTS),
    value("partition", Text).short('p'),
    value("power", Text).refused(NO_FIELD),
    value("prefer", Text),
    value("priority", Priority),
    value("profile", ListOf(&["all", "none", "energy", "task", "lustre", "network"])),
    optional("propagate", Text)
        .needless("there is no shell whose limits could be passed on; use ulimit in the script"),
    value("qos", Text).short('q'),
    flag("quiet").short('Q').needless(ONLY_PRINTS),
    flag("reboot"),
    optional("requeue", OneOf(&["expedite"])),
    value("reservation", Text),
    value("resources", Text).refused(NO_FIELD),
    optional("resv-ports", Text).refused(NO_FIELD),
    value("segment", Count),
    value("signal", Signal),
    value("sockets-per-node", Count),
    flag("spread-job"),
    flag("spread-segments"),
    flag("stepmgr"),
    value("switches", Switches),
    value("tasks-per-node", Count),
    flag("test-only").refused("Slurm's web interface has no dry run, and would run the job"),
    value("thread-spec", Count),
    value("threads-per-core", Count),
    value("time", Time).short('t'),
    value("time-min", Time),
    value("tmp", Size),
    value("tres-bind", Text),
    value("tres-per-task", Gres),
    value("uid", Text).refused(OTHER_USER),
    flag("usage").refused(NO_JOB),
    flag("use-min-nodes"),
    flag("verbose").short('v').needless(ONLY_PRINTS),
    flag("version").short('V').refused(NO_JOB),
    flag("wait").short('W').needless("the portal does not wait for a job to end"),
    value("wait-all-nodes", OneOf(&["0", "1"])),
    value("wckey", Text),
    value("wrap", Text).refused("the script is the job; put the command in it"),
];

pub fn by_name(name: &str) -> Option<&'static Known> {
    OPTIONS.iter().find(|option| option.name == name)
}

/// Whether a component of a heterogeneous job keeps the option from the one before it.
pub(super) fn is_inherited(name: &str) -> bool {
    const INHERITED: &str = "account acctg-freq array batch begin chdir cluster-constraint comment \
        container container-id context deadline delay-boot dependency error exclude export extra \
        hold input job-name kill-on-invalid-dep mcs-label mem nice no-kill no-requeue \
        oom-kill-step open-mode output prefer priority profile qos reboot requeue reservation \
        signal stepmgr time time-min wait-all-nodes wckey";

    INHERITED.split(' ').any(|inherited| inherited == name)
}
