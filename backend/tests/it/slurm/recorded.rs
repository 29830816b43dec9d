//! Replies that real slurmrestd gave, in `tests/replies`: v0.0.38 from Slurm 22.05, v0.0.40 to
//! v0.0.42 from 24.11, and the rest from 26.05.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{StatusCode, Uri},
};
use hpc_portal_shared::{
    cluster::{Availability, Resource},
    job::JobId,
    units::TimeLimit::{Minutes, Unlimited},
};
use hpc_portal_slurm::{Change, Client, Error, JwtKey, Rejection, Session, Version};
use serde_json::Value;

use super::{client, submission};

type Reply = (StatusCode, String);

/// A server that replays one version's recordings, and a client of it.
struct Replay {
    version: Version,
    recorded: Value,
    /// The replies to the next calls. While it is empty, each call gets the reply to a ping.
    queue: Arc<Mutex<VecDeque<Reply>>>,
    client: Client,
}

fn reply(recorded: &Value) -> Reply {
    let status = recorded["status"].as_u64().expect("no such recording");
    let body = match &recorded["body"] {
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };

    (StatusCode::from_u16(status as u16).unwrap(), body)
}

impl Replay {
    /// One server for each version, which serves that version alone.
    async fn all() -> Vec<Self> {
        futures_util::future::join_all(Version::SUPPORTED.map(Self::start)).await
    }

    async fn start(version: Version) -> Self {
        let file = format!("{}/tests/replies/{version}.json", env!("CARGO_MANIFEST_DIR"));
        let recorded: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let ping = reply(&recorded["ping"]);
        let unknown_path = reply(&recorded["err_unknown_path"]);

        let queue: Arc<Mutex<VecDeque<Reply>>> = Arc::default();
        let server_queue = Arc::clone(&queue);
        let router = Router::new().fallback(async move |uri: Uri| {
            if !uri.path().contains(&format!("/{version}/")) {
                return unknown_path;
            }
            server_queue.lock().unwrap().pop_front().unwrap_or(ping)
        });

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { version, recorded, queue, client: client(&url, None, 30) }
    }

    /// A session whose next calls get these replies.
    async fn session_with(&self, names: &[&str]) -> Session<'_> {
        let unused_replies = self.queue.lock().unwrap().len();
        assert_eq!(unused_replies, 0, "{}: a reply was not asked for", self.version);

        let credentials = JwtKey::new(&[7; 32]).unwrap().sign("alice", 60).unwrap();
        let session = self.client.session(credentials).await.unwrap();

        let replies = names.iter().map(|name| reply(&self.recorded[name]));
        self.queue.lock().unwrap().extend(replies);
        session
    }

    /// The id of the first job in a recording.
    fn job_id_in(&self, name: &str) -> JobId {
        let id = self.recorded[name]["body"]["jobs"][0]["job_id"].as_u64().unwrap();
        JobId::from(id as u32)
    }

    /// Makes the call that `name` was the reply to, and returns its error.
    async fn error(&self, call: &str, name: &str) -> Option<Error> {
        let id = self.job_id_in("job_running");
        let reads_job_first = matches!(call, "cancel" | "hold");
        let replies: &[&str] = if reads_job_first { &["job_running", name] } else { &[name] };
        let session = self.session_with(replies).await;

        match call {
            "submit" => session.submit(&submission("true", &[])).await.err(),
            "cancel" => session.cancel(id).await.err(),
            "hold" => session.change(id, Change::Hold).await.err(),
            "ping" => session.ping().await.err(),
            "jobs" => session.jobs().await.err(),
            "job" => session.job(id).await.err(),
            "past_job" => session.past_job(id).await.err(),
            "nodes" => session.nodes().await.err(),
            "node" => session.node("nope").await.err(),
            "associations" => session.own_associations().await.err(),
            _ => unreachable!(),
        }
    }
}

#[tokio::test]
async fn each_version_is_found_and_its_cluster_reads_the_same() {
    for replay in Replay::all().await {
        let version = replay.version;
        let partition_replies = vec!["partitions"; if version == Version(38) { 1 } else { 2 }];
        let replies =
            [&["ping", "nodes", "node_drained"], &partition_replies[..], &["associations"]]
                .concat();
        let session = replay.session_with(&replies).await;
        assert_eq!(session.version(), version);
        session.ping().await.unwrap();

        let Availability { gpus, nodes, .. } = Availability::of(&session.nodes().await.unwrap());
        assert_eq!((gpus.free, gpus.total, nodes.free, nodes.total), (4, 6, 1, 3), "{version}");

        let node = session.node("gpu01").await.unwrap();
        assert_eq!(node.hostname.as_deref(), Some("localhost"), "{version}");
        let drained = Availability::of([&node]);
        assert_eq!((drained.gpus.free, drained.gpus.unavailable), (0, 2), "{version}");

        let partitions = session.partitions().await.unwrap();
        let limits: Vec<_> = partitions
            .iter()
            .map(|partition| (partition.name.as_str(), partition.max_time))
            .collect();
        assert_eq!(limits, [("gpu", Some(Minutes(1440))), ("cpu", Some(Unlimited))], "{version}");

        let resources = [Resource::Nodes, Resource::Mebibytes, Resource::Gpus(None)];
        let totals = resources.map(|resource| partitions[0].total(&resource));
        assert_eq!(totals, [2, 32_000, 6], "{version}");
        assert_eq!(partitions[0].counts_memory, None, "{version}");

        let associations = session.own_associations().await.unwrap();
        let accounts: Vec<_> = associations
            .iter()
            .map(|association| (association.account.as_str(), association.is_default))
            .collect();
        assert_eq!(accounts, [("biology", false), ("physics", true)], "{version}");
    }
}

#[tokio::test]
async fn jobs_read_the_same_in_each_version() {
    for replay in Replay::all().await {
        let version = replay.version;
        let replies = ["job_running", "job_failed", "db_job", "job_array", "job_array", "jobs"];
        let session = replay.session_with(&replies).await;

        let running = session.job(replay.job_id_in("job_running")).await.unwrap();
        assert_eq!(
            (
                running.state.as_str(),
                running.user.as_str(),
                running.gpus,
                running.memory_mib,
                running.time_limit
            ),
            ("RUNNING", "alice", 2, Some(512), Some(Minutes(1440))),
            "{version}"
        );
        assert_eq!((running.ended_at, running.exit_code), (None, None), "{version}");
        let output = format!("/srv/demo/home/alice/slurm-{}.out", running.id);
        assert_eq!(running.output_path().unwrap(), output);

        let failed = session.job(replay.job_id_in("job_failed")).await.unwrap();
        assert_eq!(
            (failed.state.as_str(), failed.exit_code, failed.signal),
            ("FAILED", Some(3), None),
            "{version}"
        );
        let output = format!("/srv/demo/home/alice/out-{}-fin{}-alice.log", failed.id, version.0);
        assert_eq!(failed.output_path().unwrap(), output);

        // v0.0.38's accounting says 0, which must not be shown.
        let past = session.past_job(failed.id).await.unwrap();
        let exit_code = (version != Version(38)).then_some(3);
        assert_eq!(
            (past.state.as_str(), past.gpus, past.exit_code),
            ("FAILED", 2, exit_code),
            "{version}"
        );
        assert_eq!(
            (past.started_at, past.ended_at),
            (failed.started_at, failed.ended_at),
            "{version}"
        );

        let array = replay.job_id_in("job_array").job;
        for (task, state) in [(1, "RUNNING"), (4, "PENDING")] {
            let job = session.job(JobId { job: array, task: Some(task) }).await.unwrap();
            assert_eq!(
                (job.id.to_string(), job.state.as_str()),
                (format!("{array}_{task}"), state),
                "{version}"
            );
        }

        let queue = session.jobs().await.unwrap();
        let recorded_jobs = replay.recorded["jobs"]["body"]["jobs"].as_array().unwrap();
        assert_eq!(queue.len(), recorded_jobs.len());
        assert!(queue.contains(&running), "{version}");
    }
}

#[tokio::test]
async fn a_job_that_exists_is_a_success_even_beside_an_error() {
    for replay in Replay::all().await {
        for name in ["submit_ok", "submit_held", "submit_over_time_limit"] {
            let session = replay.session_with(&[name]).await;
            let submitted = session.submit(&submission("true", &[])).await.unwrap();
            assert_eq!(replay.recorded[name]["body"]["job_id"], submitted.id.job);
        }
    }
}

#[tokio::test]
async fn refused_submits_name_their_cause() {
    for replay in Replay::all().await {
        for (name, expected) in [
            ("err_bad_partition", Rejection::Partition),
            ("err_bad_account", Rejection::Account),
            ("err_no_association", Rejection::Account),
            ("err_bad_qos", Rejection::Qos),
            ("err_too_many_gpus", Rejection::NoNodeFits),
            ("err_bad_gpu_type", Rejection::NoNodeFits),
            ("err_too_much_memory", Rejection::NoNodeFits),
            ("err_no_environment", Rejection::NoEnvironment),
        ] {
            let error = replay.error("submit", name).await.unwrap();
            assert!(
                matches!(error, Error::Rejected { why, .. } if why == expected),
                "{} {name}: {error:?}",
                replay.version
            );
            assert!(!error.leaves_outcome_unknown());
        }
    }
}

#[tokio::test]
async fn every_other_failure_has_its_own_error() {
    use Error::*;
    const EITHER: Error = ControllerDownOrTokenRejected;

    for replay in Replay::all().await {
        let version = replay.version;

        // The call, its reply, and the error in v0.0.38 and in later versions.
        for (call, name, legacy, later) in [
            ("jobs", "err_no_token", TokenRejected, TokenRejected),
            ("jobs", "err_unknown_path", UnknownCall, UnknownCall),
            ("jobs", "err_expired_token_jobs", EITHER, TokenRejected),
            ("nodes", "err_expired_token_nodes", EITHER, TokenRejected),
            ("jobs", "err_wrong_token_jobs", EITHER, TokenRejected),
            ("submit", "err_wrong_token_submit", EITHER, TokenRejected),
            ("ping", "err_expired_token_ping", EITHER, EITHER),
            ("ping", "err_ctld_down_ping", EITHER, EITHER),
            ("job", "err_unknown_job", UnknownJob, UnknownJob),
            ("past_job", "err_db_unknown_job", UnknownJob, UnknownJob),
            ("node", "err_unknown_node", UnknownNode, UnknownNode),
            ("hold", "err_hold_other_user", Denied, Denied),
            ("hold", "err_hold_finished", JobFinished, JobFinished),
            ("jobs", "err_ctld_down_jobs", EITHER, ControllerDown),
            ("submit", "err_ctld_down_submit", ControllerDown, ControllerDown),
            ("cancel", "err_ctld_down_cancel", ControllerDown, ControllerDown),
            ("past_job", "err_dbd_down_jobs", AccountingDown, AccountingDown),
            ("associations", "err_dbd_down_associations", AccountingDown, AccountingDown),
        ] {
            let expected = if version == Version(38) { legacy } else { later };
            assert_eq!(replay.error(call, name).await, Some(expected), "{version} {name}");
        }

        // Slurm 26.05 gives the same reply for a bad token as for a slurmdbd that is down.
        let expected = if version < Version(43) { TokenRejected } else { AccountingDown };
        assert_eq!(replay.error("past_job", "err_expired_token_db").await, Some(expected));

        let error = replay.error("submit", "err_bad_json").await;
        assert!(matches!(error, Some(BadRequest(_))), "{version}");
    }
}

#[tokio::test]
async fn a_submit_that_times_out_may_have_made_a_job() {
    for version in [38, 42, 45] {
        let replay = Replay::start(Version(version)).await;
        let error = replay.error("submit", "err_submit_timeout").await;
        assert!(error.unwrap().leaves_outcome_unknown(), "{version}");
    }
}

#[tokio::test]
async fn a_refused_cancel_is_never_a_success() {
    for replay in Replay::all().await {
        let version = replay.version;
        let running = replay.job_id_in("job_running");
        let ended = replay.job_id_in("job_failed");
        let refusals = [
            ("err_cancel_other_user", Error::Denied),
            ("err_cancel_unknown_job", Error::UnknownJob),
            ("err_cancel_finished", Error::JobFinished),
        ];

        match version.0 {
            38 => {
                for (name, error) in &refusals[..2] {
                    assert_eq!(replay.error("cancel", name).await.as_ref(), Some(error));
                }

                let session = replay.session_with(&["job_failed"]).await;
                assert_eq!(session.cancel(ended).await, Err(Error::JobFinished));
            }
            // Without `DELETE jobs`, these versions report nothing, and the job is seen to run on.
            40 | 41 => {
                for (name, _) in refusals {
                    let replies = ["job_running", "err_unknown_path", name, "job_running"];
                    let session = replay.session_with(&replies).await;
                    let outcome = session.cancel(running).await;
                    assert_eq!(outcome, Err(Error::Denied), "{version} {name}");
                }
            }
            _ => {
                for (name, error) in refusals {
                    assert_eq!(replay.error("cancel", name).await, Some(error), "{version} {name}");
                }
                assert_eq!(replay.error("cancel", "cancel_ok").await, None, "{version}");
            }
        }
    }
}
