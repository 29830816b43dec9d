//! The client against running clusters.

use hpc_portal_sandbox::{Cluster, Release};
use hpc_portal_shared::{job::JobId, timestamp::Timestamp, units::TimeLimit};
use hpc_portal_slurm::{Change, Client, Error, JwtKey, Rejection, Session, Version};

use super::{client, submission};
use crate::support::{
    cluster::{self, Commands},
    eventually, on_both_releases,
    proxy::Proxy,
};

on_both_releases!(
    connects_over_tcp_tls_and_a_socket,
    a_job_runs_with_what_it_asked_for,
    refusals_name_their_cause,
    a_cancel_succeeds_only_when_it_cancels,
    outages_are_told_apart,
);

async fn session<'a>(
    client: &'a Client,
    cluster: &Cluster,
    user: &str,
    token_seconds: i64,
) -> Result<Session<'a>, Error> {
    let key = JwtKey::new(&std::fs::read(cluster.jwt_key_file()).unwrap()).unwrap();
    client.session(key.sign(user, token_seconds).unwrap()).await
}

async fn connects_over_tcp_tls_and_a_socket(release: Release) {
    let cluster = cluster::shared(release);
    let (tls, certificate) = Proxy::with_tls(&cluster.slurmrestd_url()).await;
    let socket = format!("unix:{}", cluster.slurmrestd_socket().display());
    let expected_version = Version(if release == Release::V22_05 { 38 } else { 42 });

    for client in [
        client(&cluster.slurmrestd_url(), None, 30),
        client(&socket, None, 30),
        client(&tls.url, Some(&certificate), 30),
    ] {
        let session = session(&client, cluster, "portal", 60).await.unwrap();
        assert_eq!(session.version(), expected_version);
        assert_eq!(session.nodes().await.unwrap().len(), 4);
    }

    let (_, other_certificate) = Proxy::with_tls(&cluster.slurmrestd_url()).await;
    let distrustful = client(&tls.url, Some(&other_certificate), 30);
    let attempt = session(&distrustful, cluster, "portal", 60).await;
    assert!(matches!(attempt, Err(Error::Unreachable { .. })));
}

async fn a_job_runs_with_what_it_asked_for(release: Release) {
    let cluster = cluster::shared(release);
    let client = client(&cluster.slurmrestd_url(), None, 30);
    let alice = session(&client, cluster, "alice", 600).await.unwrap();

    let options = [
        ("nodes", "2"),
        ("ntasks-per-node", "2"),
        ("cpus-per-task", "3"),
        ("gpus-per-node", "m2090:2"),
        ("time", "1:30:00"),
        ("mem", "2G"),
        ("account", "biology"),
        ("job-name", "größe"),
    ];
    let script = "srun printenv CUDA_VISIBLE_DEVICES; exit 3";
    let id = alice.submit(&submission(script, &options)).await.unwrap().id;

    let job =
        eventually("its end", async || alice.job(id).await.ok().filter(|job| !job.is_active()))
            .await;
    assert_eq!(
        (job.nodes, job.cores, job.gpus, job.memory_mib, job.exit_code),
        (2, 12, 4, Some(4096), Some(3))
    );
    assert_eq!(
        (job.name.as_str(), job.account.as_deref(), job.time_limit),
        ("größe", Some("biology"), Some(TimeLimit::Minutes(90)))
    );
    let output = cluster.sh("alice", &format!("cat {}", job.output_path().unwrap()));
    assert_eq!(output, "0,1\n0,1\n0,1\n0,1");

    let past = eventually("accounting", async || {
        let past = alice.past_job(id).await.ok()?;
        // Slurm 22.05 can record a job's end before its details.
        let is_complete = !past.is_active() && past.working_directory.is_some();
        is_complete.then_some(past)
    })
    .await;
    assert_eq!(
        (past.state.as_str(), past.cores, past.gpus, past.output_path()),
        ("FAILED", 12, 4, job.output_path())
    );

    let since = Timestamp(job.submitted_at.unwrap().0 - 60);
    assert!(alice.own_past_jobs(since).await.unwrap().iter().any(|job| job.id == id));

    let bob = session(&client, cluster, "bob", 60).await.unwrap();
    assert!(bob.own_past_jobs(since).await.unwrap().iter().all(|job| job.user == "bob"));
}

async fn refusals_name_their_cause(release: Release) {
    let cluster = cluster::shared(release);
    let client = client(&cluster.slurmrestd_url(), None, 30);

    for (user, option, expected) in [
        ("alice", ("partition", "nope"), Rejection::Partition),
        ("bob", ("account", "hp2c"), Rejection::Account),
        ("carol", ("nodes", "1"), Rejection::Account),
        ("alice", ("gpus-per-node", "3"), Rejection::NoNodeFits),
        ("alice", ("mem", "1T"), Rejection::NoNodeFits),
    ] {
        let session = session(&client, cluster, user, 60).await.unwrap();
        let error = session.submit(&submission("true", &[option])).await.unwrap_err();
        assert!(
            matches!(error, Error::Rejected { why, .. } if why == expected),
            "{option:?}: {error:?}"
        );
    }

    let carol = session(&client, cluster, "carol", 60).await.unwrap();
    assert_eq!(carol.own_associations().await, Ok(Vec::new()));
    assert_eq!(carol.node("nope").await, Err(Error::UnknownNode));
    assert_eq!(carol.job(999_999.into()).await, Err(Error::UnknownJob));
    assert_eq!(carol.past_job(999_999.into()).await, Err(Error::UnknownJob));

    let expired = session(&client, cluster, "alice", -60).await.unwrap();
    let error = expired.jobs().await.unwrap_err();
    let expected = match release {
        Release::V22_05 => Error::ControllerDownOrTokenRejected,
        Release::V24_11 => Error::TokenRejected,
    };
    assert_eq!(error, expected);
}

async fn a_cancel_succeeds_only_when_it_cancels(release: Release) {
    let cluster = cluster::shared(release);
    let client = client(&cluster.slurmrestd_url(), None, 30);
    let alice = session(&client, cluster, "alice", 600).await.unwrap();
    let bob = session(&client, cluster, "bob", 600).await.unwrap();
    let id: JobId = cluster.sbatch("alice", "--hold --wrap=true").parse().unwrap();

    assert_eq!(bob.cancel(id).await, Err(Error::Denied));
    assert_eq!(bob.change(id, Change::Hold).await, Err(Error::Denied));
    assert_eq!(cluster.state(&id.to_string()), "PENDING");

    assert_eq!(alice.cancel(id).await, Ok(()));
    assert_eq!(cluster.state(&id.to_string()), "CANCELLED");

    assert_eq!(alice.cancel(id).await, Err(Error::JobFinished));
    assert_eq!(alice.cancel(999_999.into()).await, Err(Error::UnknownJob));

    let array = cluster.sbatch("alice", "--array=1-4%1 --wrap='sleep 600'");
    cluster.wait_for_state(&format!("{array}_1"), "RUNNING").await;
    let active_tasks =
        || cluster.sh("alice", &format!("squeue -h -r -t PD,R -o%K -j{array} | sort | xargs"));

    for (task_suffix, remaining) in [("_3", "1 2 4"), ("_1", "2 4"), ("", "")] {
        let outcome = alice.cancel(format!("{array}{task_suffix}").parse().unwrap()).await;
        assert_eq!((outcome, active_tasks().as_str()), (Ok(()), remaining), "{task_suffix}");
    }
}

async fn outages_are_told_apart(release: Release) {
    let cluster = cluster::own("client-outages", release, 2, &["MessageTimeout=2"]);
    let patient = client(&cluster.slurmrestd_url(), None, 60);
    let hasty = client(&cluster.slurmrestd_url(), None, 2);
    let alice = session(&patient, &cluster, "alice", 600).await.unwrap();
    let hasty_alice = session(&hasty, &cluster, "alice", 600).await.unwrap();

    cluster.set_frozen("slurmrestd", true).unwrap();
    assert!(matches!(hasty_alice.nodes().await, Err(Error::NoAnswer { .. })));
    cluster.set_frozen("slurmrestd", false).unwrap();

    cluster.set_frozen("slurmctld", true).unwrap();
    let error = alice.submit(&submission("true", &[("job-name", "late")])).await.unwrap_err();
    assert!(error.leaves_outcome_unknown(), "{error:?}");
    cluster.set_frozen("slurmctld", false).unwrap();
    eventually("the job that timed out", async || cluster.jobs_named("late").pop()).await;

    cluster.stop_daemon("slurmdbd").unwrap();
    assert_eq!(alice.own_associations().await, Err(Error::AccountingDown));
    let id = alice.submit(&submission("sleep 600", &[])).await.unwrap().id;

    cluster.stop_daemon("slurmctld").unwrap();
    assert_eq!(alice.submit(&submission("true", &[])).await, Err(Error::ControllerDown));
    assert!(alice.cancel(id).await.unwrap_err().is_outage());

    cluster.stop_daemon("slurmrestd").unwrap();
    assert!(matches!(alice.ping().await, Err(Error::Unreachable { .. })));
}
