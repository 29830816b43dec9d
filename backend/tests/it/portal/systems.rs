//! The pages about systems, unknown addresses, the headers of every answer, and the OpenAPI file.

use std::{env, fs};

use serde_json::json;

use crate::support::{assert_has, portal::Portal};

#[tokio::test]
async fn a_visitor_reads_castor_with_computed_totals() {
    let portal = Portal::start("site.name = 'A <centre>'").await;
    let visitor = portal.visitor();

    visitor.get("/").await.expect(200).has("A &#60;centre&#62;").has("/systems/castor");
    visitor.get("/systems").await.expect(200).has("Castor").has("Todi");
    visitor
        .get("/systems/castor")
        .await
        .expect(200)
        .has("42.56 TFlop/s")
        .has("/scratch")
        .has("/project")
        .has("/store");

    let castor = visitor.get("/api/v1/systems/castor").await.json();
    let totals = ["nodes", "cores", "gpus", "memory_gb"]
        .map(|name| castor["totals"][name].as_f64().unwrap());
    assert_eq!(totals, [32.0, 384.0, 64.0, 768.0]);
    assert_eq!(visitor.get("/api/v1/systems/ela").await.json()["totals"]["cores"], json!(null));
}

#[tokio::test]
async fn systems_are_filtered_and_compared() {
    let portal = Portal::start("").await;
    let visitor = portal.visitor();

    let tribe = visitor.get("/api/v1/systems/tribe").await.json();
    let totals = ["cores", "memory_gb"].map(|name| tribe["totals"][name].as_f64().unwrap());
    assert_eq!(totals, [708.0, 836.0]);

    visitor.get("/systems?gpus=on").await.has("/systems/castor").lacks("/systems/tribe");
    visitor.get("/systems?q=tribe").await.has("/systems/tribe").lacks("/systems/castor");
    visitor.get("/compare?system=castor&system=tribe").await.has("384").has("708").lacks("Todi");
}

#[tokio::test]
async fn todays_machines_are_shown_from_their_records() {
    let portal = Portal::start("").await;
    let visitor = portal.visitor();

    let lumi = visitor.get("/systems/lumi-g").await.text;
    for part in [
        "11,912",
        "571 PFlop/s",
        "1.52 PB",
        "4.56 EFlop/s in BF16",
        "with 2 dies each, so jobs see 8 GPUs",
        "<span>16 cores</span>",
        "64 GB count as a GPU",
        "50 TB, 2,000,000 files",
    ] {
        assert_has(&lumi, part);
    }

    visitor
        .get("/systems/daint")
        .await
        .has("<a href=\"/systems/alps\">Alps</a>")
        .has("One memory for CPUs and GPUs")
        .has("ssh -i ~/.ssh/cscs-key");
    visitor
        .get("/systems/daint/access")
        .await
        .has("Host ela.cscs.ch\n    IdentityFile ~/.ssh/cscs-key");
    visitor.get("/systems/alps").await.has("href=\"/systems/daint\"");

    let mixed = json!({ "name": "Mixed", "node_groups": [{ "name": "Thin", "memory_gb": 64 }, { "name": "Fat", "memory_gb": 2048 }] });
    portal.api("admin").await.publish("systems", "mixed", &mixed).await;
    visitor
        .get("/compare?system=mixed&system=daint")
        .await
        .has("<small>Fat</small>2,048 GB")
        .lacks("<small>GH200");
}

#[tokio::test]
async fn a_node_group_starts_from_pasted_output() {
    let portal = Portal::start("").await;
    let admin = portal.sign_in("admin").await;
    let paste = async |output: &str| {
        let fields = [("name", "New"), ("action", "from-output"), ("pasted", output)];
        admin.post_form("/admin/systems/edit", &fields).await
    };

    let output = "Architecture: aarch64\nCPU(s): 144\nCore(s) per socket: 72\nSocket(s): 2\nGPU 0: NVIDIA GH200 (UUID: a)\n";
    let form = paste(output).await.expect(200);

    let values = ["cpu.architecture", "cpu.cores_per_socket", "gpu.model"]
        .map(|key| form.field(&format!("node_groups.0.{key}")));
    assert_eq!(values, ["Arm", "72", "NVIDIA GH200"]);

    paste("Not a tool's output").await.expect(422).has("not the output of lscpu").has("Not a tool");
    portal.api("admin").await.get("/api/v1/content/systems/new").await.expect(404);
}

#[tokio::test]
async fn unknown_addresses_are_pages_or_problems() {
    let portal = Portal::start("").await;

    for path in ["/nope", "/systems/nope", "/systems/%00", "/systems/%3Cb%3E"] {
        portal.visitor().get(path).await.expect(404).has("Go to the home page").lacks("<b>");
        portal.visitor().get(&format!("/api/v1{path}")).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn every_answer_carries_the_policy_and_assets_are_embedded() {
    let portal = Portal::start("").await;
    let home = portal.visitor().get("/").await;
    let assets = format!("/assets/{}", home.between("/assets/", "/"));

    for (path, status) in
        [("/", 200), ("/nope", 404), ("/api/v1/me", 401), (&format!("{assets}/portal.css"), 200)]
    {
        let answer = portal.visitor().get(path).await.expect(status);
        let policy = answer.header("content-security-policy");
        assert_has(policy, "default-src 'self';");
        for kind in ["frame", "object", "media", "manifest"] {
            assert_has(policy, &format!("{kind}-src 'none'"));
        }
        assert!(!policy.contains("unsafe-inline"));
        assert_eq!(answer.header("x-content-type-options"), "nosniff");
    }
}

/// Programs are written against this file, so a change to it must be seen in review.
#[tokio::test]
async fn the_committed_openapi_file_is_current() {
    let portal = Portal::start("").await;
    let served = portal.visitor().get("/api/v1/openapi.json").await.json();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json");
    let text = format!("{served:#}\n");

    if env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(file, &text).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == text, "run the tests with UPDATE_OPENAPI=1");

    for reference in text.split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(served["components"]["schemas"][name].is_object(), "{name} is not described");
    }
}
