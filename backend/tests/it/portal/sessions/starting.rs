//! Starting a session: once, with no secret in the open, or not at all.

use std::{fs, os::unix::fs::PermissionsExt};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Scene, Session, WILDCARD, cluster};
use crate::support::{
    assert_has,
    cluster::Commands,
    eventually,
    http::{CASTOR, JOBS},
    portal::{Portal, castor},
    proxy::{Fault, Proxy},
};

fn held(job_name: &str) -> Value {
    json!({ "app": "mirror", "options": { "hold": "", "job-name": job_name } })
}

fn unique_name() -> String {
    format!("session{}", getrandom::u32().unwrap())
}

#[tokio::test]
async fn sessions_are_off_until_a_site_turns_them_on() {
    let portal = Portal::on(cluster()).await;
    let browser = portal.sign_in("alice").await;

    let request = json!({ "app": "terminal" });
    let refusal = browser.api().await.post_json(&format!("{CASTOR}/sessions"), &request).await;

    refusal.refused(404, "not_found").has("not turned on");
    browser.get("/files?system=castor").await.lacks("Interactive apps").lacks("Open a terminal");
    portal.visitor().get("/link/v1?check").await.expect(404);
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_leaves_no_session() {
    let scene = Scene::new(WILDCARD).await;

    for (request, status, cause) in [
        (json!({ "app": "nope" }), 404, "offers no app"),
        (json!({ "app": "mirror", "preset": "Huge" }), 422, "choose one of Brief"),
        (json!({ "app": "mirror", "options": { "gpsu": 1 } }), 422, "gpsu"),
        (json!({ "app": "mirror", "options": { "gpus": true } }), 422, "a text or a whole number"),
        (json!({ "app": "mirror", "options": { "partition": "nope" } }), 422, "no partition"),
        (
            json!({ "app": "mirror", "options": { "partition": "nope" }, "force": true }),
            422,
            "artition",
        ),
        (json!({ "app": "mirror", "options": { "array": "1-3" } }), 422, "cannot be an array"),
        (json!({ "app": "mirror", "options": { "comment": "a\ntouch b" } }), 422, "line"),
        (
            json!({ "app": "terminal", "options": { "folder": "~/nope" } }),
            422,
            "no folder /home/alice/nope",
        ),
        (json!({ "app": "job-terminal", "options": { "job": "1; id" } }), 422, "whole number"),
        (json!({ "app": "job-terminal", "options": { "job": 987654 } }), 422, "you have no job"),
        (json!({ "app": "web-command", "options": { "command": " " } }), 422, "write a command"),
    ] {
        scene.ask(request).await.expect(status).has(cause);
    }
    assert_eq!(scene.portal.count("sessions").await, 0);

    // A link can choose a folder, but no command.
    let link = "/sessions/apps/web-command?value-folder=/project&value-command=planted";
    scene.browser.get(link).await.has("value=\"/project\"").lacks("value=\"planted\"");
}

#[tokio::test]
async fn starts_at_the_same_moment_make_one_session_for_a_key_and_keep_to_the_limit() {
    let scene = Scene::new(&format!("{WILDCARD}sessions.per_person = 3\n")).await;
    let name = unique_name();
    let request = held(&name);

    let repeats = join_all((0..4).map(|_| scene.ask_with_key(&request, "one"))).await;
    let sessions: Vec<Session> = repeats.into_iter().map(Session::from).collect();
    assert!(sessions.iter().all(|session| session.id == sessions[0].id));
    assert_eq!(cluster().jobs_named(&name), [sessions[0].job.clone()]);
    scene.ask_with_key(&held("another"), "one").await.expect(422).has("another session");

    let others = join_all((0..4).map(|index| scene.ask(held(&format!("{name}-{index}"))))).await;
    let mut statuses: Vec<u16> = others.iter().map(|answer| answer.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [201, 201, 409, 409]);
}

#[tokio::test]
async fn equal_starts_with_keys_of_their_own_each_keep_a_session_of_their_own() {
    let scene = Scene::new(WILDCARD).await;
    let name = unique_name();
    let request = held(&name);
    let keys = ["a", "b", "c", "d", "e", "f"];

    let answers = join_all(keys.map(|key| scene.ask_with_key(&request, key))).await;

    for (key, answer) in keys.into_iter().zip(answers) {
        let repeat = Session::from(scene.ask_with_key(&request, key).await);
        assert_eq!(repeat.id, Session::from(answer).id, "{key}");
    }
    assert_eq!(cluster().jobs_named(&name).len(), keys.len());
}

#[tokio::test]
async fn a_start_with_a_new_key_makes_no_second_session_while_the_first_is_in_doubt() {
    let proxy = Proxy::plain(cluster()).await;
    let scene = Scene::with(&format!("{WILDCARD}{}", castor(cluster(), &proxy.url))).await;
    let request = held(&unique_name());

    proxy.spoil_next_submit(Fault::DropRequest);
    scene.ask_with_key(&request, "one").await.refused(503, "outcome_unknown");
    scene.ask_with_key(&request, "two").await.refused(503, "outcome_unknown");

    assert_eq!(scene.portal.count("sessions").await, 1);
}

#[tokio::test]
async fn a_sessions_job_leads_to_the_session_and_is_not_run_again_by_itself() {
    let scene = Scene::new(WILDCARD).await;
    let session = Session::from(scene.ask(held(&unique_name())).await);
    let page = format!("/sessions/{}", session.id);

    scene
        .browser
        .get(&format!("/systems/castor/jobs/{}", session.job))
        .await
        .expect(200)
        .has(&page);
    let again = format!("/jobs/new?system=castor&again={}", session.job);
    assert_eq!(scene.browser.get(&again).await.expect(303).header("location"), page);

    let join = json!({ "app": "job-terminal", "options": { "job": session.job } });
    scene.ask(join).await.expect(422).has("is not running");
    scene.end(&session).await;
}

#[tokio::test]
async fn a_lost_answer_from_slurm_gives_one_session_that_works() {
    let proxy = Proxy::plain(cluster()).await;
    let scene = Scene::with(&format!("{WILDCARD}{}", castor(cluster(), &proxy.url))).await;
    let name = unique_name();
    let request = json!({ "app": "mirror", "options": { "job-name": name } });

    proxy.spoil_next_submit(Fault::DropReply);
    scene.ask_with_key(&request, "one").await.refused(503, "outcome_unknown");
    let repeat = async || {
        Some(scene.ask_with_key(&request, "one").await).filter(|answer| answer.status != 503)
    };
    let session = Session::from(eventually("the outcome", repeat).await);

    session.wait_for(&scene.api, "ready").await;
    assert_eq!((proxy.submits(), scene.portal.count("sessions").await), (1, 1));
    scene.end(&session).await;
}

#[tokio::test]
async fn the_token_is_only_in_a_private_file_and_works_once() {
    let mut scene = Scene::new(WILDCARD).await;
    scene.portal.restart_logging("hpc_portal=trace").await;
    let session = Session::from(scene.ask(held("secrets")).await);
    assert_has(
        session.wait_for(&scene.api, "queued").await["explanation"].as_str().unwrap(),
        "on hold",
    );

    let folder = cluster().home_on_host("alice").join(".hpc-portal/sessions");
    let file = folder.join(format!("{}.json", session.id));
    let modes =
        [&folder, &file].map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
    let start: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let token = start["token"].as_str().unwrap();

    cluster().sh("alice", &format!("scontrol release {}", session.job));
    session.wait_for(&scene.api, "ready").await;
    assert!(!file.exists());

    let (browser, ticket) = scene.fetch_ticket(&session, &scene.browser).await;
    let cookie = session.navigate(&browser, &ticket).await.cookies();
    session.get(&browser.with_cookie(&cookie), "/").await.expect(200);

    let job = &session.job;
    let stored = eventually("the stored script", async || {
        let text = cluster().sh("root", &format!("sacct -j {job} -B; sacct -j {job} --env-vars"));
        (text.contains("connector-") && text.contains("HOME=")).then_some(text)
    })
    .await;
    let processes = cluster()
        .sh("alice", "cat /proc/[0-9]*/{cmdline,environ} 2>/dev/null | tr -cd '[:print:]'");
    assert_has(&processes, "SOCKET=/tmp/hpc-portal-");
    let job_log = fs::read_to_string(folder.join(format!("{}.log", session.id))).unwrap();
    let script = scene.api.get(&format!("{JOBS}/{job}/script")).await.expect(200).text;

    let ticket = &ticket["/.portal/enter?ticket=".len()..][..43];
    let seen = [stored, processes, job_log, script, scene.portal.log()].concat();
    for secret in [token, ticket, &cookie[cookie.len() - 43..]] {
        assert!(!seen.contains(secret));
    }

    let replay =
        format!("Authorization: Bearer {}\r\nPortal-Start-Token: {token}\r\n", "x".repeat(43));
    assert_eq!(scene.upgrade("portal", "/link/v1", &replay).await.0, 401);
    session.get(&scene.api, "/").await.expect(200);
    scene.end(&session).await;
}

#[tokio::test]
async fn an_app_that_does_not_start_shows_its_log() {
    let scene = Scene::new(WILDCARD).await;

    for (id, record, line) in [
        ("crashes", json!({ "script": "echo '<b>no licence'; exit 3" }), "&lt;b&gt;no licence"),
        (
            "hangs",
            json!({ "script": "sleep 600", "start_seconds": 1 }),
            "did not answer within 1 second",
        ),
        (
            "no-shell",
            json!({ "script": "echo no such job; exit 1", "kind": "terminal" }),
            "no such job",
        ),
    ] {
        let mut record = record;
        record["title"] = json!(id);
        scene.admin.publish("session-apps", id, &record).await;

        let session = Session::from(scene.ask(json!({ "app": id })).await);

        assert_eq!(session.wait_for(&scene.api, "ended").await["has_failed"], true);
        scene.browser.get(&format!("/sessions/{}", session.id)).await.has(line).has("Start again");
    }
}

#[tokio::test]
async fn a_server_on_a_port_is_reached_through_its_private_network_alone() {
    let scene = Scene::new(WILDCARD).await;
    let command =
        "readlink /proc/self/ns/net > network; exec python3 -m http.server --bind 127.0.0.1 $PORT";
    let folder = format!("/home/alice/it's {}", unique_name());
    cluster().run("alice", &["mkdir", &folder]).unwrap();

    let options = json!({ "command": command, "folder": folder, "time": 10 });
    let session =
        Session::from(scene.ask(json!({ "app": "web-command", "options": options })).await);
    session.wait_for(&scene.api, "ready").await;

    let network = session.get(&scene.api, "/network").await.expect(200).has("net:[").text;
    assert_ne!(network.trim(), fs::read_link("/proc/self/ns/net").unwrap().to_str().unwrap());
    scene.end(&session).await;
}
