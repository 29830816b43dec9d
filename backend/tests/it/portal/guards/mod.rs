//! The table of routes, `tests/routes.txt`, and a portal with all that its lines need.

mod admission;
mod proxy;
mod worst_inputs;

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    cluster::{self, Commands},
    http::{CASTOR, Caller},
    portal::{Portal, castor},
};

const TABLE: &str = include_str!("../../../routes.txt");
const PEOPLE: [&str; 5] = ["visitor", "other user", "editor", "admin", "owner"];
const LOGO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../static/icon.svg");
const METRICS_TOKEN: &str = "0123456789abcdef";

/// In the order of `PEOPLE`.
fn admits(rule: &str) -> [bool; 5] {
    match rule {
        "everyone" => [true; 5],
        "signed-in" => [false, true, true, true, true],
        "owner" => [false, false, false, false, true],
        "owner-or-admin" => [false, false, false, true, true],
        "staff" => [false, false, true, true, false],
        "admin" => [false, false, false, true, false],
        "no-one" => [false; 5],
        _ => panic!("no rule is called {rule}"),
    }
}

struct Scene {
    portal: Portal,
    /// Each person in a browser, and with a token.
    callers: Vec<(Caller, Caller)>,
    job: String,
    _cluster: hpc_portal_sandbox::Cluster,
}

/// A line of the table.
struct Route {
    rule: &'static str,
    method: &'static str,
    /// The address, and perhaps a body.
    rest: &'static str,
}

fn table() -> Vec<Route> {
    let mut rule = "";
    let mut routes = Vec::new();

    for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_once(' ') {
            Some((method, rest)) => routes.push(Route { rule, method, rest }),
            None => rule = line.trim_matches(['[', ']']),
        }
    }
    routes
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

impl Scene {
    async fn new(name: &str) -> Self {
        let cluster = cluster::own(name, Release::V24_11, 2, &[]);
        cluster.sh("root", "sacctmgr -Qi add user carol account=operations; scontrol create reservation=works start=now+2days duration=5 nodes=castor02 users=root flags=maint");
        let settings = format!(
            "server.metrics_token = '{METRICS_TOKEN}'\nsite.help_email = 'help@example.org'\nsite.logo_file = '{LOGO}'\nmail = {{ url = 'smtp://{}', from = 'a@example.org' }}\n",
            crate::support::portal::free_address()
        );
        let suite = "benchmark_user = 'portal'\nbenchmarks.stream = {}";
        let portal =
            Portal::start(&(settings + &castor(&cluster, &cluster.slurmrestd_url()) + suite)).await;
        let mut callers = vec![(portal.visitor(), portal.visitor())];
        for (account, role) in
            [("bob", "user"), ("carol", "editor"), ("bench", "admin"), ("alice", "user")]
        {
            let page = portal.sign_in_as(account, role).await;
            callers.push((page.clone(), page.api().await));
        }
        let job = callers[4].1.submit("#!/bin/sh\n#SBATCH -t60\necho started; sleep 3000").await;
        cluster.wait_for_state(&job, "RUNNING").await;

        Self { portal, callers, job, _cluster: cluster }
    }

    /// Made anew for each call, since that call may delete it.
    async fn thing(&self, name: &str) -> String {
        let (admin_page, admin) = &self.callers[3];
        let (alice_page, alice) = &self.callers[4];
        let unique = format!("x{}", getrandom::u32().unwrap());
        let health = async || {
            let output = "CA 'mlx4_0'\n\tPort 1:\n\t\tState: Down\n\t\tPhysical state: Polling\n\t\tRate: 10\n\t\tLink layer: InfiniBand\n";
            admin
                .post_text(&format!("{CASTOR}/health/output?node=castor01"), output)
                .await
                .expect(200);
            admin.get(&format!("{CASTOR}/health")).await.json()
        };
        match name {
            "job" => self.job.clone(),
            "held" => alice.submit("#!/bin/sh\n#SBATCH --hold -t5\ntrue").await,
            "new" => unique,
            "event" => {
                admin.publish("events", &unique, &json!({ "title": "A course", "kind": "course", "start": "2033-05-01T09:00:00Z", "end": "2033-05-01T17:00:00Z" })).await;
                unique
            }
            "software" => {
                admin
                    .publish(
                        "software",
                        "castor",
                        &json!({ "packages": [{ "name": "a", "modules": ["a/1"] }] }),
                    )
                    .await;
                "castor".to_owned()
            }
            "assets" => alice_page.get("/").await.between("/assets/", "/").to_owned(),
            "link" => self.portal.login_link(&["guest"]),
            "person" => {
                self.portal.login_link(&["guest"]);
                text(&admin.get("/api/v1/people?q=guest").await.json()["items"][0]["id"])
            }
            "token" => alice_page.get("/account").await.between("/account/tokens/", "/").to_owned(),
            "feed" => {
                self.portal.run(&["feed-token", "storage", "castor"]).unwrap();
                admin_page.get("/admin/feeds").await.between("/admin/feeds/", "/").to_owned()
            }
            "upload" => {
                admin_page
                    .upload(
                        "/admin/uploads",
                        &[("visibility", "public")],
                        "a.svg",
                        "<svg xmlns='http://www.w3.org/2000/svg'/>",
                    )
                    .await;
                "a.svg".to_owned()
            }
            "template" => {
                let template = json!({ "title": "Mine", "script": "#!/bin/sh\ntrue" });
                alice
                    .put_json(&format!("/api/v1/templates/my.{unique}"), &template)
                    .await
                    .expect(204);
                format!("my.{unique}")
            }
            "run" => {
                let output =
                    format!("# OSU MPI Latency Test\n# Size Latency (us)\n1 1.{}\n", &unique[1..]);
                text(
                    &admin
                        .post_text(&format!("{CASTOR}/benchmarks"), &output)
                        .await
                        .expect(201)
                        .json()["id"],
                )
            }
            "node" => (health().await, "castor01".to_owned()).1,
            "finding" => text(&health().await["findings"][0]["id"]),
            "file" => {
                alice
                    .put_text(&format!("{CASTOR}/files/content?path=/home/alice/{unique}"), "text")
                    .await
                    .expect(204);
                format!("/home/alice/{unique}")
            }
            _ => panic!("no thing is called {name}"),
        }
    }

    async fn filled(&self, line: &str) -> String {
        let mut filled = String::new();
        for (index, part) in line.split(['<', '>']).enumerate() {
            filled += &if index % 2 == 1 { self.thing(part).await } else { part.to_owned() };
        }
        filled
    }
}
