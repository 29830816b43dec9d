//! What the controller is asked for.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_sandbox::{Cluster, Release};
use hpc_portal_shared::sbatch::{
    self,
    table::{self, Fate},
};
use hpc_portal_slurm::{Submission, Version, limitations};
use serde_json::Value;

use super::{submit_by_portal, submit_by_sbatch};
use crate::support::{
    cluster::{self, Commands},
    on_both_releases,
    portal::{Portal, castor},
};

on_both_releases!(every_script_gives_the_same_job, every_option_of_sbatch_is_known);

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts");

/// The fields of `scontrol show job` that differ between any two jobs.
const INCIDENTAL_FIELDS: [&str; 15] = [
    "JobId",
    "ArrayJobId",
    "HetJobId",
    "HetJobIdSet",
    "SubmitTime",
    "AccrueTime",
    "StartTime",
    "EndTime",
    "LastSchedEval",
    "Scheduler",
    "Reason",
    "Priority",
    "AllocNode:Sid",
    "Command",
    "SchedNodeList",
];

/// A job's fields, each under its component's number and its name, such as `0 NumCPUs`.
type JobFields = BTreeMap<String, String>;

struct Case {
    name: String,
    script: String,
    /// The releases of Slurm on which the portal refuses the script.
    refused_on: String,
}

/// A case for each script in `tests/scripts`, and for each line of its list of options.
fn cases() -> Vec<Case> {
    let mut cases = Vec::new();

    for entry in std::fs::read_dir(SCRIPTS).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        let text = std::fs::read_to_string(&path).unwrap();

        if name.ends_with(".sbatch") {
            let refused_on = if text.contains("--signal=B:") { "22.05" } else { "" };
            cases.push(Case { name: name.into(), script: text, refused_on: refused_on.to_owned() });
        } else {
            cases.extend(text.lines().filter_map(case_in_line));
        }
    }

    cases.sort_by_key(|case| case.name.clone());
    cases
}

/// Reads a line of `options.txt`, whose first lines explain its format.
fn case_in_line(line: &str) -> Option<Case> {
    if line.starts_with('#') {
        return None;
    }

    let (refused_on, directives) = line.split_once('|')?;
    let script = format!("#!/bin/bash\n#SBATCH{}\ntrue\n", directives.replace(";;", "\n"));
    Some(Case { name: directives.to_owned(), script, refused_on: refused_on.to_owned() })
}

/// Reads `scontrol show job`, less what differs between any two jobs, and cancels the job.
fn read_and_cancel(cluster: &Cluster, id: &str) -> JobFields {
    let printed =
        cluster.sh("root", &format!("scontrol --oneliner --details show job {id}; scancel {id}"));

    let mut fields = JobFields::new();
    for (component, line) in printed.lines().enumerate() {
        add_component(&mut fields, component, line);
    }
    fields
}

fn add_component(fields: &mut JobFields, component: usize, line: &str) {
    let job_id = line.split(['=', ' ']).nth(1).unwrap();
    let mut key = "";

    for word in line.split(' ').filter(|word| !word.is_empty()) {
        // A word that starts no field continues the value before it.
        let mut value = word.to_owned();
        if let Some((name, start)) = word.split_once('=')
            && name.starts_with(char::is_uppercase)
        {
            key = name;
            value = start.to_owned();
        }
        if key.starts_with("Std") {
            value = value.replace("4294967294", "ANY").replace(job_id, "ID");
        }

        let is_eligible_soon = key == "EligibleTime" && !value.starts_with("2031");
        let is_incidental = INCIDENTAL_FIELDS.contains(&key)
            || is_eligible_soon
            || value.starts_with("hpc-portal:");

        if key == "Priority" && value == "0" {
            fields.insert(format!("{component} held"), String::new());
        } else if !is_incidental {
            *fields.entry(format!("{component} {key}")).or_default() += &format!("{value} ");
        }
    }
}

/// Whether a field differs only until the job starts. With several nodes and no count of tasks,
/// v0.0.38 cannot ask for one core on each in advance.
fn is_counted_later(release: Release, ours: &JobFields, key: &str) -> bool {
    let (component, field) = key.split_once(' ').unwrap();
    let minimum = |field: &str| -> u32 {
        let range = &ours[&format!("{component} {field}")];
        range.split([' ', '-']).next().unwrap().parse().unwrap()
    };

    release == Release::V22_05
        && ["NumCPUs", "TRES"].contains(&field)
        && minimum("NumCPUs") < minimum("NumNodes")
}

/// A line for each field in which sbatch's job and the portal's differ.
fn unequal_fields(release: Release, theirs: &JobFields, ours: &JobFields) -> Vec<String> {
    let keys: BTreeSet<&String> = theirs.keys().chain(ours.keys()).collect();
    let mut lines = Vec::new();

    for key in keys {
        let their_value = theirs.get(key);
        let our_value = ours.get(key);
        if their_value != our_value && !is_counted_later(release, ours, key) {
            lines.push(format!("{key}: sbatch {their_value:?}, portal {our_value:?}"));
        }
    }
    lines
}

/// A case's script in a form that this release's sbatch reads.
fn script_for_sbatch(release: Release, name: &str, script: &str) -> String {
    // sbatch 22.05 does not know a backslash, or one kind of quote within the other.
    if release == Release::V22_05 && name.starts_with("05") {
        return script.replace("my\\ log.out", "'my log.out'").replace("\"fast\"", "\\\"fast\\\"");
    }
    sbatch::edit::mended(script)
}

/// Starts a cluster that has all that the cases name, and on which their jobs stay in the queue.
fn start_cluster_for_cases(release: Release) -> cluster::OwnCluster {
    let cluster =
        cluster::own("same-job", release, 4, &["Licenses=solver:4", "AllowSpecResourcesUsage=yes"]);

    cluster.sh(
        "root",
        "for p in gpu normal debug; do scontrol update partition=$p state=down; done
         scontrol update node=castor[01-04] availablefeatures=fast activefeatures=fast
         scontrol create reservation reservation=course start=now+300days duration=60 users=alice nodes=castor04
         sacctmgr -Qi add qos high && sacctmgr -Qi modify user alice set qos+=high defaultqos=normal",
    );
    cluster.sh("alice", "mkdir sub; sbatch --wrap=true; sbatch --wrap=true");

    cluster
}

async fn every_script_gives_the_same_job(release: Release) {
    let cluster = start_cluster_for_cases(release);
    let settings = castor(&cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&format!("limits.submissions_per_minute = 999\n{settings}")).await;
    let alice = portal.api("alice").await;

    let mut differences = Vec::new();
    let mut compared = 0;
    for Case { name, script, refused_on } in cases() {
        let is_mended = sbatch::edit::mended(&script) != script;
        assert!(
            !is_mended || submit_by_sbatch(&cluster, &script).is_err(),
            "{name} needs no mending"
        );

        let their_script = script_for_sbatch(release, &name, &script);
        let theirs =
            submit_by_sbatch(&cluster, &their_script).map(|id| read_and_cancel(&cluster, &id));
        let ours = submit_by_portal(&alice, &script).await.map(|id| read_and_cancel(&cluster, &id));

        let is_refused = refused_on.contains(&release.to_string());
        match (theirs, ours) {
            (_, Err(answer)) if is_refused => {
                let refusal = answer.refused(422, "job_refused").has("cannot carry").json();
                assert!(refusal["problems"][0]["line"].is_u64(), "{name}");
            }
            (Ok(theirs), Ok(ours)) if !is_refused => {
                assert!(theirs.len() > 30);
                for line in unequal_fields(release, &theirs, &ours) {
                    differences.push(format!("{name}: {line}"));
                }
                compared += 1;
            }
            (Err(_), Err(answer)) => {
                answer.expect(422);
            }
            (theirs, ours) => {
                let theirs = theirs.map(drop);
                let ours = ours.map(drop).map_err(|answer| answer.text);
                differences.push(format!("{name}: sbatch {theirs:?}, portal {ours:?}"));
            }
        }
    }

    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared >= 100, "only {compared} jobs were queued both ways");
}

async fn every_option_of_sbatch_is_known(release: Release) {
    let cluster = cluster::shared(release);
    let help = cluster.sh("alice", "sbatch --help; sbatch --usage");

    let ends_name = |character: char| !character.is_ascii_lowercase() && character != '-';
    let names = help.split("--").skip(1).filter_map(|rest| rest.split(ends_name).next());
    // The sandbox's plugin adds these, and a site declares them.
    let names = names.filter(|name| !["greeting", "greet-loudly"].contains(name));
    let unknown: BTreeSet<&str> = names.filter(|name| table::by_name(name).is_none()).collect();

    // The help text still names these, and sbatch itself refuses them.
    for name in unknown {
        let option = format!("--{name}=1");
        let attempt = cluster.run("alice", &["sbatch", &option, "--test-only", "--wrap=true"]);
        assert!(attempt.is_err(), "--{name}");
    }
}

#[test]
fn every_option_is_in_a_case_or_is_refused_with_its_line() {
    let readings: Vec<_> = cases().iter().map(|case| sbatch::read(&case.script)).collect();
    let used: BTreeSet<&str> = readings
        .iter()
        .flat_map(|reading| &reading.components)
        .flat_map(|options| options.iter())
        .map(|setting| setting.name)
        .collect();

    for option in table::OPTIONS.iter().filter(|option| option.name != "tasks-per-node") {
        let value = if option.takes == table::Takes::Nothing { "" } else { "=1" };
        let script = format!("#!/bin/sh\n\n#SBATCH --{}{value}", option.name);
        let problems = sbatch::read(&script).problems;

        match option.fate {
            Fate::Translated => {
                assert!(used.contains(option.name), "--{} has no case", option.name)
            }
            Fate::Needless(_) => {
                assert_eq!((problems[0].is_error(), problems[0].line), (false, Some(3)))
            }
            Fate::Refused(_) => {
                assert_eq!((problems[0].is_error(), problems[0].line), (true, Some(3)))
            }
        }
    }
}

/// slurmrestd would queue the job without a field that it does not know. The lists of fields are
/// those of each version's own OpenAPI file.
#[test]
fn no_version_is_sent_a_field_that_it_lacks() {
    let lists: BTreeMap<String, String> =
        serde_json::from_str(include_str!("../../replies/job-fields.json")).unwrap();

    for version in (40..=45).map(Version) {
        let known: BTreeSet<&str> = lists[&version.to_string()].split(' ').collect();
        for Case { name, script, .. } in cases() {
            let components = sbatch::read(&script).components;
            if components.iter().any(|options| !limitations(options, version).is_empty()) {
                continue;
            }

            let submission = Submission {
                script,
                components,
                directory: "/".into(),
                environment: BTreeMap::new(),
                mark: "m".into(),
            };
            let body = submission.body(version);
            let job = body.get("job").unwrap_or(&body["jobs"][0]);
            assert_fields_are_known(job, &known, &format!("{version} {name}"));
        }
    }
}

/// `known` holds the names of fields, and `field=word` for each word that a list of flags may have.
fn assert_fields_are_known(job: &Value, known: &BTreeSet<&str>, case: &str) {
    for (field, value) in job.as_object().unwrap() {
        assert!(known.contains(field.as_str()), "{case}: {field}");

        let has_fixed_words = known.iter().any(|entry| entry.starts_with(&format!("{field}=")));
        if has_fixed_words && let Some(words) = value.as_array() {
            for word in words.iter().filter_map(Value::as_str) {
                let entry = format!("{field}={word}");
                assert!(known.contains(entry.as_str()), "{case}: {entry}");
            }
        }
    }
}
