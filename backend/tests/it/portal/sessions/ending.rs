//! How sessions end, and the warnings before that.

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use super::{Scene, Session, WILDCARD, cluster, echoes};
use crate::support::{
    assert_has,
    cluster::{Commands, own},
    eventually,
    portal::castor,
};

async fn wait_for_notices(scene: &Scene, count: usize) -> Vec<Value> {
    eventually("the notices", async || {
        let notices = scene.api.get("/api/v1/notices").await.json();
        let mut items = notices["items"].as_array().unwrap().clone();
        items.retain(|notice| notice["event"] == "session");
        (items.len() == count).then_some(items)
    })
    .await
}

#[tokio::test]
async fn ending_cancels_the_job_and_leaves_nothing_behind() {
    let scene = Scene::new(WILDCARD).await;
    let running = scene.start_ready().await;
    let queued =
        Session::from(scene.ask(json!({ "app": "mirror", "options": { "hold": "" } })).await);
    queued.navigate(&scene.api, "/").await.expect(503).has("not started yet");

    for session in [&running, &queued] {
        tokio::join!(scene.end(session), scene.end(session));
        scene.end(session).await;

        assert_eq!(session.wait_for(&scene.api, "ended").await["explanation"], "You ended it.");
        cluster().wait_for_state(&session.job, "CANCELLED").await;
    }

    let file =
        cluster().home_on_host("alice").join(format!(".hpc-portal/sessions/{}.json", queued.id));
    eventually("the start file's removal", async || (!file.exists()).then_some(())).await;

    let cancelled = scene.start_ready().await;
    cluster().sh("alice", &format!("scancel {}", cancelled.job));
    assert_eq!(
        cancelled.wait_for(&scene.api, "ended").await["explanation"],
        "Its job was cancelled."
    );
}

#[tokio::test]
async fn the_owner_is_warned_twice_before_the_time_limit() {
    let scene = Scene::new(WILDCARD).await;
    let record = json!({ "title": "Slow", "script": "sleep 600" });
    scene.admin.publish("session-apps", "slow", &record).await;
    let session =
        Session::from(scene.ask(json!({ "app": "slow", "options": { "time": 30 } })).await);
    session.wait_for(&scene.api, "starting").await;
    eventually("its end", async || {
        scene.api.get(&session.path()).await.json()["ends_at"].as_str().map(drop)
    })
    .await;
    let page = format!("/sessions/{}", session.id);
    scene.browser.get(&page).await.has(" min left.").lacks("Save your work");

    scene.portal.set_clock_ahead(16 * 60);
    wait_for_notices(&scene, 1).await;
    scene.browser.get(&page).await.has("Save your work");

    scene.portal.set_clock_ahead(26 * 60);
    let notices = wait_for_notices(&scene, 2).await;
    assert_has(notices[0]["title"].as_str().unwrap(), "Slow ends in ");
    assert_eq!(notices[0]["url"], page);

    scene.portal.set_clock_ahead(0);
    scene.end(&session).await;
}

#[tokio::test]
async fn only_an_idle_session_is_ended_and_only_after_a_warning() {
    let scene = Scene::new(&format!("{WILDCARD}sessions.idle_minutes = 1\n")).await;
    let start_terminal = async |id: &str, script: &str, gpus: u32| {
        let record = json!({ "title": id, "kind": "terminal", "script": script });
        scene.admin.publish("session-apps", id, &record).await;
        Session::from(
            scene
                .ask(json!({ "app": id, "options": { "gres": format!("gpu:{gpus}"), "time": 10 } }))
                .await,
        )
    };

    let busy_loop =
        "(while :; do for i in {1..30000}; do :; done; sleep 0.3; done &) >/dev/null; sleep 600";
    let computing = start_terminal("computing", busy_loop, 0).await;
    let unreadable_gpu = start_terminal("gpu", "sleep 600", 1).await;
    let connected = scene.start_ready().await;
    let by_token = format!("Authorization: {}\r\n", scene.api.credential());
    let (_, mut socket) = scene.upgrade(connected.host(), "/echo", &by_token).await;
    let kept = scene.start_ready().await;
    let idle = scene.start_ready().await;

    let is_warned = async |session: &Session| {
        !scene.api.get(&session.path()).await.json()["idle_ends_at"].is_null()
    };
    wait_for_notices(&scene, 2).await;
    assert!(is_warned(&kept).await && is_warned(&idle).await);
    scene.browser.get("/sessions").await.has("Keep it");

    scene.api.post_json(&format!("{}/keep", kept.path()), &json!({})).await.expect(204);
    assert!(!is_warned(&kept).await);

    assert_has(idle.wait_for(&scene.api, "ended").await["explanation"].as_str().unwrap(), "idle");

    assert!(echoes(&mut socket).await);
    for session in [computing, unreadable_gpu, connected] {
        assert!(!is_warned(&session).await);
        session.wait_for(&scene.api, "ready").await;
        scene.end(&session).await;
    }
    kept.wait_for(&scene.api, "ready").await;
    scene.end(&kept).await;
}

#[tokio::test]
async fn while_slurm_is_down_a_session_works_and_is_neither_started_nor_ended() {
    cluster();
    let cluster = own("sessions-outage", Release::V24_11, 2, &[]);
    let scene =
        Scene::with(&format!("{WILDCARD}{}", castor(&cluster, &cluster.slurmrestd_url()))).await;
    let running = scene.start_ready().await;
    let queued =
        Session::from(scene.ask(json!({ "app": "mirror", "options": { "hold": "" } })).await);

    cluster.stop_daemon("slurmrestd").unwrap();

    queued.wait_for(&scene.api, "unreachable").await;
    scene.api.delete(&running.path()).await.refused(503, "slurm_unavailable");
    scene.ask(json!({ "app": "mirror" })).await.refused(503, "slurm_unavailable");
    running.wait_for(&scene.api, "ready").await;
    running.get(&scene.api, "/").await.expect(200);

    // Its job is in the snapshot, so the outage shows only when a poll has failed.
    let explanation = eventually("the note on the outage", async || {
        let session = running.wait_for(&scene.api, "ready").await;
        session["explanation"].as_str().map(str::to_owned)
    })
    .await;
    assert_has(&explanation, "cannot be ended meanwhile");

    cluster.start_daemon("slurmrestd").unwrap();
    queued.wait_for(&scene.api, "queued").await;
    assert_eq!(scene.portal.count("sessions").await, 2);
}
