//! A random policy: two projects, three QOS, four partitions and a reservation. Its names end in its
//! number, so that many sites can share one cluster and no limit.

use fastrand::Rng;
use hpc_portal_sandbox::Release;

/// The first four nodes run ordinary jobs, and the last two are for reservations.
pub const NODES: u16 = 6;
pub const USERS: [&str; 3] = ["alice", "bob", "carol"];

pub struct Site {
    pub number: usize,
    pub user: &'static str,
    /// The site's lines for `sacctmgr`.
    pub accounting: Vec<String>,
    /// The site's lines for `scontrol`.
    pub control: Vec<String>,
}

/// Draws whether something happens that has this chance in per cent.
pub fn happens(random: &mut Rng, chance: u8) -> bool {
    random.u8(..100) < chance
}

pub fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Settings to draw from. Each row is a chance in per cent, a key and its values.
pub type Table<'a> = &'a [(u8, &'a str, &'a [&'a str])];

/// Some rows of the table, as `key=value`.
pub fn some_of(random: &mut Rng, table: Table) -> String {
    let mut chosen = Vec::new();
    for (chance, key, values) in table {
        if happens(random, *chance) {
            chosen.push(format!("{key}={}", pick(random, values)));
        }
    }
    chosen.join(" ")
}

const AMOUNTS: &[&str] = &[
    "cpu=4",
    "cpu=10",
    "cpu=20,gres/gpu=2",
    "node=1",
    "node=2",
    "mem=6000",
    "gres/gpu=1",
    "gres/gpu:m2090=2",
];
const RELATIVE_AMOUNTS: &[&str] =
    &["cpu=10", "cpu=25", "cpu=50,mem=50", "node=34", "node=50", "mem=10", "gres/gpu=25"];
const AMOUNTS_PER_NODE: &[&str] = &["cpu=4", "cpu=8", "mem=6000", "gres/gpu=1"];
const RESOURCE_MINUTES: &[&str] = &["cpu=300", "cpu=1000", "node=90", "gres/gpu=100"];
const WALL_MINUTES: &[&str] = &["20", "45", "100"];
const JOB_COUNTS: &[&str] = &["2", "4", "50"];

fn qos(random: &mut Rng, name: &str, release: Release) -> String {
    let is_relative = release != Release::V22_05 && happens(random, 30);
    let amounts = if is_relative { RELATIVE_AMOUNTS } else { AMOUNTS };
    // In a relative QOS the rare limits would be per cent too, and refuse almost every job.
    let rarely = if is_relative { 2 } else { 10 };

    let limits = some_of(
        random,
        &[
            (20, "MaxTRESPerJob", amounts),
            (20, "MaxTRESPerUser", amounts),
            (10, "MaxTRESPerAccount", amounts),
            (15, "GrpTRES", amounts),
            (rarely, "MaxTRESPerNode", AMOUNTS_PER_NODE),
            (rarely, "MaxTRESMinsPerJob", RESOURCE_MINUTES),
            (rarely / 2, "GrpTRESRunMins", RESOURCE_MINUTES),
            (rarely / 2, "GrpTRESMins", &["cpu=2000"]),
            (4, "MinTRESPerJob", &["cpu=2", "cpu=4", "gres/gpu=1"]),
            (30, "MaxWall", WALL_MINUTES),
            (5, "GrpWall", &["500"]),
            (15, "MaxSubmitJobsPerUser", JOB_COUNTS),
            (15, "MaxSubmitJobsPerAccount", JOB_COUNTS),
            (10, "GrpSubmitJobs", JOB_COUNTS),
            (10, "MaxJobsPerAccount", JOB_COUNTS),
            (35, "LimitFactor", &["0.5", "1.5", "2", "4"]),
            (35, "UsageFactor", &["0", "0.25", "0.5", "2"]),
            (50, "Priority", &["1", "2", "3"]),
        ],
    );

    let mut flags = Vec::from_iter(is_relative.then_some("Relative"));
    for (chance, flag) in [
        (25, "DenyOnLimit"),
        (25, "OverPartQOS"),
        (20, "PartitionTimeLimit"),
        (20, "PartitionMaxNodes"),
        (20, "PartitionMinNodes"),
        (50, "UsageFactorSafe"),
        (2, "RequiresReservation"),
    ] {
        if happens(random, chance) {
            flags.push(flag);
        }
    }

    let flags = if flags.is_empty() { String::new() } else { format!("Flags={}", flags.join(",")) };
    format!("add qos {name} {limits} {flags}")
}

fn association_limits(random: &mut Rng) -> String {
    some_of(
        random,
        &[
            (20, "GrpTRES", AMOUNTS),
            (12, "MaxTRESPerJob", AMOUNTS),
            (4, "MaxTRESPerNode", AMOUNTS_PER_NODE),
            (4, "MaxTRESMinsPerJob", RESOURCE_MINUTES),
            (4, "GrpTRESRunMins", RESOURCE_MINUTES),
            (12, "MaxWall", WALL_MINUTES),
            (15, "MaxSubmitJobs", JOB_COUNTS),
            (8, "GrpSubmitJobs", JOB_COUNTS),
            (8, "MaxJobs", JOB_COUNTS),
        ],
    )
}

/// The line that makes a partition. A `#` in its settings stands for the site's number.
fn partition(random: &mut Rng, name: &str, nodes: &str) -> String {
    let rules = some_of(
        random,
        &[
            (60, "MaxTime", &["60", "120"]),
            (35, "DefaultTime", &["10", "30", "60"]),
            (20, "MaxNodes", &["1", "2"]),
            (8, "MaxCPUsPerNode", &["6"]),
            (8, "MaxMemPerNode", &["6000"]),
            (4, "OverSubscribe", &["EXCLUSIVE"]),
            (8, "AllowAccounts", &["top#", "own#", "own#,root", "operations"]),
            (3, "DenyAccounts", &["top#", "operations"]),
            (6, "AllowQos", &["a#", "a#,b#"]),
            (4, "DenyQos", &["b#"]),
        ],
    );
    let has_floor = !rules.contains("MaxNodes") && happens(random, 10);
    let min_nodes = if has_floor { 2 } else { 0 };

    format!("create partition={name} Nodes={nodes} {rules} MinNodes={min_nodes}")
}

fn reservation(random: &mut Rng, user: &str) -> String {
    let access = match random.u8(..10) {
        0 => "Users=root".to_owned(),
        1 => "Accounts=-own#".to_owned(),
        2 => "Users=-bench".to_owned(),
        3 => "Accounts=top#".to_owned(),
        4 => format!("Users={user} Accounts=own#"),
        _ => format!("Users={user}"),
    };
    let nodes = pick(random, &["castor05", "castor[05-06]"]);
    let partition = some_of(random, &[(75, "PartitionName", &["z#"])]);
    let flags = pick(random, &["overlap", "overlap", "overlap,flex", "overlap,any_nodes"]);

    format!(
        "create reservation=r# StartTime=now Duration=300-0 Nodes={nodes} {access} {partition} Flags={flags}"
    )
}

impl Site {
    pub fn random(random: &mut Rng, number: usize, release: Release) -> Self {
        let user = USERS[number % USERS.len()];
        let mut accounting = Vec::from(["a#", "b#", "p#"].map(|name| qos(random, name, release)));
        accounting.push(format!("add account top# {}", association_limits(random)));
        accounting.push(format!("add account own# Parent=top# {}", association_limits(random)));

        let member = format!("add user {user} Account=own# QOS=a#,b# DefaultQOS=a#");
        accounting.push(format!("{member} {}", association_limits(random)));
        if happens(random, 15) {
            accounting.push(format!("{member} Partition=y# {}", association_limits(random)));
        }

        let with_qos = some_of(random, &[(65, "QOS", &["p#"])]);
        let alternate = some_of(random, &[(70, "Alternate", &["x#", "y#"])]);
        let control = [
            format!("{} {with_qos}", partition(random, "x#", "castor[01-04]")),
            partition(random, "y#", "castor[02-04]"),
            partition(random, "z#", "castor[05-06]"),
            format!("create partition=closed# Nodes=castor01 MaxTime=5 State=DRAIN {alternate}"),
            reservation(random, user),
        ];

        let numbered = |line: &String| line.replace('#', &number.to_string());
        Self {
            number,
            user,
            accounting: accounting.iter().map(numbered).collect(),
            control: control.iter().map(numbered).collect(),
        }
    }
}
