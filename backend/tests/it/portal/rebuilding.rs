//! A publish draws and indexes again only what it changed.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{http::Caller, portal::Portal};

const METRICS_TOKEN: &str = "0123456789abcdef";
const PAGE_COUNT: u64 = 40;
const GUIDE_CHAPTERS: u64 = 12;

/// Returns how many texts have been drawn, and how many pages indexed other than the guide's.
async fn work_done(portal: &Portal) -> [u64; 2] {
    let metrics = portal.visitor().with_token(METRICS_TOKEN).get("/metrics").await.expect(200);
    let count = |name: &str| -> u64 {
        metrics.between(&format!("\nhpc_portal_{name}_total "), "\n").parse().unwrap()
    };

    [count("texts_drawn"), count("pages_indexed") - GUIDE_CHAPTERS]
}

async fn search(caller: &Caller, words: &str) -> Value {
    caller.get(&format!("/api/v1/search?q={words}")).await.expect(200).json()
}

async fn read_all(portal: &Portal) {
    let visitor = portal.visitor();
    for number in 0..PAGE_COUNT {
        visitor.get(&format!("/docs/p{number}")).await.expect(200);
    }
    search(&visitor, "leaflet").await;
}

async fn start_empty_portal() -> Portal {
    let mut portal = Portal::new(&format!("server.metrics_token = '{METRICS_TOKEN}'")).await;
    portal.restart().await;
    portal
}

#[tokio::test]
async fn only_what_changed_is_drawn_and_indexed_again() {
    let portal = start_empty_portal().await;
    let admin = portal.api("admin").await;
    let visitor = portal.visitor();
    let system = |host: &str| json!({ "name": "Vega", "access": { "login_host": host } });

    admin.publish("systems", "vega", &system("alpha")).await;
    admin.write("p0", "Leaflet for {{vega.login_host}}").await;
    for number in 1..PAGE_COUNT {
        admin.write(&format!("p{number}"), &format!("Leaflet old{number}x")).await;
    }
    read_all(&portal).await;
    assert_eq!(work_done(&portal).await, [PAGE_COUNT, PAGE_COUNT + 1]);

    // Enough publishes for the index to merge its segments.
    for number in 1..=20 {
        admin.write(&format!("p{number}"), &format!("Leaflet new{number}x")).await;
        let found = search(&visitor, &format!("new{number}x")).await;
        assert_eq!(found["items"][0]["url"], format!("/docs/p{number}"));
        assert_eq!(search(&visitor, &format!("old{number}x")).await["total"], 0);
    }
    read_all(&portal).await;
    assert_eq!(work_done(&portal).await, [PAGE_COUNT + 20, PAGE_COUNT + 21]);
    assert_eq!(search(&visitor, "leaflet").await["total"], PAGE_COUNT);

    // A new record changes only the system and the one page that quotes it.
    admin.publish("systems", "vega", &system("omega")).await;
    read_all(&portal).await;
    assert_eq!(work_done(&portal).await, [PAGE_COUNT + 21, PAGE_COUNT + 23]);
    visitor.get("/docs/p0").await.has("Leaflet for omega");
    assert_eq!(search(&visitor, "omega").await["total"], 2);
    assert_eq!(search(&visitor, "alpha").await["total"], 0);

    portal.sql("UPDATE content SET published_revision = NULL WHERE slug = 'p1'").await;
    portal.sql("UPDATE content_generation SET counter = counter + 1").await;
    assert_eq!(search(&visitor, "leaflet").await["total"], PAGE_COUNT - 1);
    assert_eq!(work_done(&portal).await, [PAGE_COUNT + 21, PAGE_COUNT + 23]);
}

#[tokio::test]
async fn many_requests_for_one_big_page_draw_and_index_it_once() {
    let portal = start_empty_portal().await;
    let visitor = portal.visitor();
    portal.api("admin").await.write("big", &"Some *words* here.\n\n".repeat(3000)).await;

    // With a query, a visitor's page is not cached whole.
    let paths =
        (0..12).flat_map(|number| [format!("/docs/big?{number}"), "/search?q=words".into()]);
    let requests =
        paths.map(async |path: String| visitor.get(&path).await.expect(200).has("words"));
    join_all(requests).await;

    assert_eq!(work_done(&portal).await, [1, 1]);
}

/// What a portal says of its docs: their list, the hits of a word that all have, and each page.
async fn docs_as_seen(visitor: &Caller, slugs: &[String]) -> Vec<Value> {
    let mut seen = vec![
        visitor.get("/api/v1/docs").await.json(),
        search(visitor, "leaflet").await["total"].take(),
    ];

    for slug in slugs {
        seen.push(visitor.get(&format!("/api/v1/docs/{slug}")).await.json());
    }
    seen
}

#[tokio::test]
async fn a_portal_that_follows_each_change_shows_the_same_as_one_that_has_just_started() {
    let mut portal = start_empty_portal().await;
    let slugs: Vec<String> = (0..6).map(|number| format!("p{number}")).collect();
    let mut random = fastrand::Rng::with_seed(22);

    for round in 0..4 {
        let admin = portal.api("admin").await;

        for step in 0..12 {
            let record = json!({
                "title": random.choice(["One", "Two"]),
                "body": format!("Leaflet {round} {step}"),
                "order": random.choice([None, None, Some(1)]).flatten(),
                "visibility": random.choice(["public", "public", "staff"]),
            });
            admin.publish("docs", random.choice(&slugs).unwrap(), &record).await;

            if random.bool() {
                docs_as_seen(&portal.visitor(), &slugs).await;
            }
        }

        let followed = docs_as_seen(&portal.visitor(), &slugs).await;
        portal.restart().await;
        assert_eq!(followed, docs_as_seen(&portal.visitor(), &slugs).await);
    }
}
