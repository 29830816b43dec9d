//! What the controller is asked for.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_sandbox::{Cluster, Release};
use hpc_portal_shared::sbatch::{
    self,
    table::{self, Fate},
};
use hpc_portal_slurm::{Submission, Version, limitations};
use serde_json::Value;

use super::{by_portal, by_sbatch};
use crate::support::{
    cluster::{self, Commands},
    on_both_releases,
    portal::{Portal, castor},
};

on_both_releases!(every_script_gives_the_same_job, every_option_of_sbatch_is_known);

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts");

struct Case {
    name: String,
    script: String,
    refused_on: String,
}

fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for file in std::fs::read_dir(SCRIPTS).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_name().unwrap().to_string_lossy();
        let text = std::fs::read_to_string(&file).unwrap();
        if name.ends_with(".sbatch") {
            let refused_on = if text.contains("--signal=B:") { "22.05" } else { "" }.to_owned();
            cases.push(Case { name: name.into(), script: text, refused_on });
            continue;
        }
        for (refused_on, words) in
            text.lines().filter(|it| !it.starts_with('#')).filter_map(|it| it.split_once('|'))
        {
            let script = format!("#!/bin/bash\n#SBATCH{}\ntrue\n", words.replace(";;", "\n"));
            cases.push(Case { name: words.to_owned(), script, refused_on: refused_on.to_owned() });
        }
    }
    cases.sort_by_key(|case| case.name.clone());
    cases
}

/// `scontrol show job`, less what differs between any two jobs. The job is then cancelled.
fn take(cluster: &Cluster, id: &str) -> BTreeMap<String, String> {
    const OWN: [&str; 15] = [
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
    let mut fields = BTreeMap::new();
    for (component, line) in cluster
        .sh("root", &format!("scontrol --oneliner --details show job {id}; scancel {id}"))
        .lines()
        .enumerate()
    {
        let own_id = line.split(['=', ' ']).nth(1).unwrap();
        let mut key = "";
        for word in line.split(' ').filter(|word| !word.is_empty()) {
            let value;
            (key, value) = word
                .split_once('=')
                .filter(|(key, _)| key.starts_with(char::is_uppercase))
                .unwrap_or((key, word));
            let is_soon = key == "EligibleTime" && !value.starts_with("2031");
            let value = if key.starts_with("Std") {
                value.replace("4294967294", "ANY").replace(own_id, "ID")
            } else {
                value.to_owned()
            };
            if key == "Priority" && value == "0" {
                fields.insert(format!("{component} held"), String::new());
            } else if !OWN.contains(&key) && !is_soon && !value.starts_with("hpc-portal:") {
                *fields.entry(format!("{component} {key}")).or_default() += &format!("{value} ");
            }
        }
    }
    fields
}

async fn every_script_gives_the_same_job(release: Release) {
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
    let portal = Portal::start(&format!(
        "limits.submissions_per_minute = 999\n{}",
        castor(&cluster, &cluster.slurmrestd_url())
    ))
    .await;
    let alice = portal.api("alice").await;

    let mut differences = Vec::new();
    let mut compared = 0;
    for Case { name, script, refused_on } in cases() {
        let is_mended = sbatch::edit::mended(&script) != script;
        assert!(!is_mended || by_sbatch(&cluster, &script).is_err(), "{name} needs no mending");
        // sbatch 22.05 does not know a backslash, or one kind of quote within the other.
        let for_sbatch = match release {
            Release::V22_05 if name.starts_with("05") => {
                script.replace("my\\ log.out", "'my log.out'").replace("\"fast\"", "\\\"fast\\\"")
            }
            _ => sbatch::edit::mended(&script),
        };
        let is_refused = refused_on.contains(&release.to_string());
        let theirs = by_sbatch(&cluster, &for_sbatch).map(|id| take(&cluster, &id));
        match (theirs, by_portal(&alice, &script).await.map(|id| take(&cluster, &id))) {
            (_, Err(answer)) if is_refused => {
                assert!(answer.refused(422, "job_refused").has("cannot carry").json()["problems"][0]["line"].is_u64(), "{name}");
            }
            (Ok(theirs), Ok(ours)) if !is_refused => {
                assert!(theirs.len() > 30);
                let keys: BTreeSet<&String> = theirs.keys().chain(ours.keys()).collect();
                // With several nodes and no count of tasks, v0.0.38 cannot ask for one core on each in
                // advance. The job gets them when it starts.
                let is_counted_later = |key: &str| {
                    let (component, field) = key.split_once(' ').unwrap();
                    let least = |field: &str| {
                        ours[&format!("{component} {field}")]
                            .split([' ', '-'])
                            .next()
                            .unwrap()
                            .parse::<u32>()
                            .unwrap()
                    };
                    release == Release::V22_05
                        && ["NumCPUs", "TRES"].contains(&field)
                        && least("NumCPUs") < least("NumNodes")
                };
                let unequal = keys
                    .into_iter()
                    .filter(|key| theirs.get(*key) != ours.get(*key) && !is_counted_later(key));
                differences.extend(unequal.map(|key| {
                    format!(
                        "{name}: {key}: sbatch {:?}, portal {:?}",
                        theirs.get(key),
                        ours.get(key)
                    )
                }));
                compared += 1;
            }
            (Err(_), Err(answer)) => drop(answer.expect(422)),
            (theirs, ours) => differences.push(format!(
                "{name}: sbatch {:?}, portal {:?}",
                theirs.map(drop),
                ours.map(drop).map_err(|it| it.text)
            )),
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared >= 100, "only {compared} jobs were queued both ways");
}

async fn every_option_of_sbatch_is_known(release: Release) {
    let help = cluster::shared(release).sh("alice", "sbatch --help; sbatch --usage");
    let names = help
        .split("--")
        .skip(1)
        .filter_map(|it| it.split(|c: char| !c.is_ascii_lowercase() && c != '-').next());
    // The sandbox's plugin adds these, and a site declares them.
    let names = names.filter(|name| !["greeting", "greet-loudly"].contains(name));
    let unknown: BTreeSet<&str> = names.filter(|name| table::by_name(name).is_none()).collect();
    // The help text still names these, and sbatch itself refuses them.
    for name in unknown {
        assert!(
            cluster::shared(release)
                .run("alice", &["sbatch", &format!("--{name}=1"), "--test-only", "--wrap=true"])
                .is_err(),
            "--{name}"
        );
    }
}

#[test]
fn every_option_is_in_a_case_or_is_refused_with_its_line() {
    let readings: Vec<_> = cases().iter().map(|case| sbatch::read(&case.script)).collect();
    let used: BTreeSet<&str> = readings
        .iter()
        .flat_map(|it| &it.components)
        .flat_map(|it| it.iter())
        .map(|it| it.name)
        .collect();
    for option in table::OPTIONS.iter().filter(|option| option.name != "tasks-per-node") {
        let value = if option.takes == table::Takes::Nothing { "" } else { "=1" };
        let problems =
            sbatch::read(&format!("#!/bin/sh\n\n#SBATCH --{}{value}", option.name)).problems;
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
            let body = Submission {
                script,
                components,
                directory: "/".into(),
                environment: BTreeMap::new(),
                mark: "m".into(),
            }
            .body(version);
            for (field, value) in body.get("job").unwrap_or(&body["jobs"][0]).as_object().unwrap() {
                assert!(known.contains(field.as_str()), "{version} {name}: {field}");
                let has_words = known.iter().any(|it| it.starts_with(&format!("{field}=")));
                for word in value
                    .as_array()
                    .filter(|_| has_words)
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                {
                    assert!(
                        known.contains(format!("{field}={word}").as_str()),
                        "{version} {name}: {field}={word}"
                    );
                }
            }
        }
    }
}
