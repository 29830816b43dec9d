//! Clients that are silent, slow or too many, and bodies from those who may not send them.

use std::time::Duration;

use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::support::{
    assert_has,
    http::{JOBS, send},
    portal::Portal,
};

/// How long a test waits for the portal before it fails.
const TEST_TIMEOUT: Duration = Duration::from_secs(60);
const LARGE_BODY_BYTES: usize = 20 << 20;
const FORMS: [&str; 4] =
    ["/jobs/new", "/jobs/templates/new", "/files/edit?system=castor&path=/a", "/admin/docs/edit"];

async fn connect(portal: &Portal) -> TcpStream {
    TcpStream::connect(portal.url.replace("http://", "")).await.unwrap()
}

/// Returns what the portal sends before it closes the connection.
async fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    timeout(TEST_TIMEOUT, stream.read_to_end(&mut answer)).await.expect("it stayed open").ok();
    String::from_utf8_lossy(&answer).into_owned()
}

/// Sends `start`, and then a byte at a time until the portal closes the connection.
async fn trickle(portal: &Portal, start: &str) {
    let mut stream = connect(portal).await;
    stream.write_all(start.as_bytes()).await.unwrap();

    while stream.write_all(b"x").await.is_ok() {
        sleep(Duration::from_millis(200)).await;
    }
}

#[tokio::test]
async fn a_client_that_keeps_the_portal_waiting_is_closed_and_a_steady_one_is_not() {
    let portal = Portal::start("server.timeout_seconds = 3").await;
    let alice = portal.api("alice").await;
    let path = "/api/v1/notices/settings";
    let json_headers = "Content-Type: application/json\r\nConnection: close\r\nContent-Length: 16";

    let silent = until_closed(connect(&portal).await);
    let idle = until_closed(alice.begin("GET", "/healthz", "Accept: */*").await);
    let stalled = until_closed(alice.begin("PUT", path, json_headers).await);
    let trickled_headers = trickle(&portal, "GET / HTTP/1.1\r\nX: ");
    let form_headers = "POST /jobs/new HTTP/1.1\r\nHost: portal\r\nContent-Length: 9000\r\n\r\n";
    let trickled_body = trickle(&portal, form_headers);
    let steady = async {
        let mut stream = alice.begin("PUT", path, json_headers).await;
        for byte in br#"{"email":false} "# {
            sleep(Duration::from_millis(400)).await;
            stream.write_all(&[*byte]).await.unwrap();
        }
        until_closed(stream).await
    };

    let (silent, idle, stalled, trickled_headers, trickled_body, steady) = tokio::join!(
        silent,
        idle,
        stalled,
        timeout(TEST_TIMEOUT, trickled_headers),
        timeout(TEST_TIMEOUT, trickled_body),
        steady
    );

    assert_eq!([silent, stalled], ["", ""]);
    assert_has(&idle, "200 OK");
    trickled_headers.expect("endless headers were still read");
    trickled_body.expect("a visitor's endless body was still read");
    assert_has(&steady, "HTTP/1.1 20");
}

#[tokio::test]
async fn an_event_stream_outlasts_the_timeout() {
    let portal = Portal::start("server.timeout_seconds = 1").await;
    let mut stream = portal.visitor().stream("/live/systems/castor/health").await;
    assert_eq!(stream.status(), 200);

    let read = async { while stream.chunk().await.is_ok_and(|piece| piece.is_some()) {} };
    timeout(Duration::from_secs(4), read).await.expect_err("the stream was closed");
}

#[tokio::test]
async fn silent_connections_make_way() {
    let mut portal = Portal::start("").await;
    portal.kill().await;
    portal.serve(portal.command_under(&["prlimit", "--nofile=512:512"], &["serve"])).await;

    let mut silent = Vec::new();
    for _ in 0..600 {
        silent.push(connect(&portal).await);
    }

    let request = portal.visitor().request(Method::GET, "/systems").timeout(TEST_TIMEOUT / 2);
    send(request).await.expect(200);
    portal.sign_in("alice").await.get("/account").await.expect(200);
}

#[tokio::test]
async fn who_asks_is_known_before_a_large_body_is_read() {
    let portal = Portal::start("").await;
    let visitor = portal.visitor();
    let alice = portal.sign_in("alice").await;

    for form in FORMS {
        assert_eq!(visitor.declare("POST", form, 10 << 20).await, Some(403), "{form}");
    }
    assert_eq!(visitor.declare("POST", JOBS, LARGE_BODY_BYTES).await, Some(401));

    let feed = visitor.clone().with_token("hpcf_guess");
    assert_eq!(
        feed.declare("POST", "/api/v1/systems/castor/benchmarks", LARGE_BODY_BYTES).await,
        Some(401)
    );

    assert_eq!(alice.declare("POST", "/admin/docs/edit", 10 << 20).await, Some(403));
    assert_eq!(alice.declare("POST", "/jobs/new", LARGE_BODY_BYTES).await, Some(100));
    assert_eq!(alice.declare("POST", "/jobs/new", 1 << 30).await, Some(413));

    let post_lines = async |lines: usize| {
        let fields = [("id", String::new()), ("script", "echo-kept\n".repeat(lines))];
        send(visitor.request(Method::POST, "/jobs/templates/new").form(&fields)).await.expect(403)
    };

    post_lines(10_000).await.has("Your sign-in has ended").has("echo-kept");
    post_lines(100_000).await.has("then reload this page");
}

#[tokio::test]
async fn one_person_cannot_take_all_the_room_for_large_bodies() {
    let portal = Portal::start("").await;
    let alice = portal.sign_in("alice").await;

    let mut open_requests = Vec::new();
    for _ in 0..40 {
        let headers = format!("Content-Length: {LARGE_BODY_BYTES}");
        open_requests.push(alice.begin("POST", "/jobs/new", &headers).await);
    }

    let bob = portal.sign_in("bob").await;
    let declared = bob.declare("POST", "/jobs/new", LARGE_BODY_BYTES);
    assert_eq!(timeout(TEST_TIMEOUT / 2, declared).await, Ok(Some(100)));
}

#[tokio::test]
async fn each_background_task_is_in_the_metrics() {
    let portal = Portal::start("server.metrics_token = '0123456789abcdef'").await;

    let metrics = portal.visitor().with_token("0123456789abcdef").get("/metrics").await;
    metrics
        .has("hpc_portal_task_up{task=\"health\"} 1")
        .has("hpc_portal_task_restarts_total{task=\"outbox\"} 0");
}
