//! The dashboard, the search box's suggestions, and a centre's own menu and footer.

use hpc_portal_sandbox::Release;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::Caller,
    portal::Portal,
};

/// Returns the partitions under "Start soonest", once that section has `text`.
async fn places_with(caller: &Caller, text: &str) -> Vec<String> {
    eventually(&format!("“{text}” among the places to start"), async || {
        let home = caller.get("/").await.expect(200);
        let section = home.between("Start soonest", "</section>");

        let links = section.split("partition=").skip(1);
        let partitions = links.map(|link| link.split('"').next().unwrap().to_owned());
        section.contains(text).then(|| partitions.collect())
    })
    .await
}

#[tokio::test]
async fn the_dashboard_and_the_search_box_follow_the_cluster_and_show_only_ones_own() {
    let closed = "PartitionName=closed Nodes=ALL AllowAccounts=operations";
    let cluster = cluster::own("dashboard", Release::V24_11, 3, &[closed]);
    cluster.sh("root", "sacctmgr -Qi modify account hp2c set GrpTRESMins=gres/gpu=60000");
    let failed = cluster.sbatch("alice", "'--job-name=<b>relax' --wrap=false");
    cluster.wait_for_state(&failed, "FAILED").await;

    // These are the two nodes of the partition `debug`.
    let busy =
        cluster.sbatch("bob", "-J relax-more -w castor[01-02] --gres=gpu:2 --wrap='sleep 600'");
    cluster.wait_for_state(&busy, "RUNNING").await;

    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;

    assert_eq!(places_with(&alice, "2 GPUs free").await, ["gpu", "normal", "debug"]);
    let home = alice.get("/").await.has("1,000 GPU-hours in all").lacks("<b>relax");
    assert!(home.between("debug on Castor", "</li>").contains("Would wait"));
    assert!(home.between("gpu on Castor", "</li>").contains(">Now<"));
    assert!(home.between("Needs attention", "</section>").contains(&format!("Job {failed} “")));

    bob.get("/").await.has("There is no warning for you").lacks("GPU-hours in all");
    cluster.sh("carol", "touch -d '28 days ago' /scratch/castor/carol/old");
    let carol = portal.sign_in("carol").await;
    assert_eq!(places_with(&carol, "You are in no project").await, [""; 0]);
    eventually("the purge to be told", async || {
        carol.get("/").await.text.contains("/storage/purge").then_some(())
    })
    .await;

    alice.get("/jobs/new?system=castor&partition=debug").await.has("--partition=debug");
    let planted = alice.get("/jobs/new?system=castor&partition=gpu%0Aevil").await;
    planted.has("Slurm shows no partition").lacks("--partition=gpu\nevil");

    let failed_url = format!("/systems/castor/jobs/{failed}");
    for page in ["/live/search?q=RELA", "/search?q=rela", "/jobs?q=rela&state=failed&sort=name"] {
        alice.get(page).await.has(&failed_url).lacks("relax-more").lacks("<b>relax");
        bob.get(page).await.lacks(&failed_url);
    }
    alice.get("/jobs?state=running").await.has("No jobs match").lacks(&failed_url);
    portal.visitor().get("/live/search?q=relax").await.lacks(&failed_url).lacks("My jobs<");

    portal.visitor().get("/live/search?q=castor03").await.has("/systems/castor/nodes/castor03");
    portal.visitor().get("/search?q=castor03").await.has("/systems/castor/nodes/castor03");
    alice.get(&format!("/jobs?q={failed}_1")).await.has(&failed_url);

    cluster.sh(
        "root",
        "for name in $(sinfo -ho %R); do scontrol update partition=$name state=down; done",
    );
    places_with(&bob, "is down. The job will wait").await;
    eventually("the visitors' page", async || {
        portal.visitor().get("/").await.text.contains("Castor is down").then_some(())
    })
    .await;

    cluster.stop_daemon("slurmrestd").unwrap();
    assert_eq!(places_with(&bob, "Slurm does not say what is free").await, [""; 0]);
    bob.get("/").await.has("is down").lacks("There is no warning for you");
    bob.get("/live/search?q=relax").await.has("some of your jobs may be missing");
}

#[tokio::test]
async fn suggestions_come_from_unfinished_words_and_keep_to_what_one_may_read() {
    let portal = Portal::start("").await;
    let visitor = portal.visitor();
    let admin = portal.sign_in_as("ada", "admin").await;

    visitor.get("/live/search?q=cast").await.has("href=\"/systems/castor");
    visitor.get("/live/search?q=Tr").await.has("href=\"/systems/tribe");
    visitor.get("/live/search?q=purge+sc").await.has("<mark>scratch</mark>");
    visitor.get("/live/search?q=purge+zq").await.has("Nothing matches");
    visitor.get("/live/search?q=%22time+lim").await.has("<mark>limit</mark>");
    visitor.get("/search?q=jupyterlab").await.has("href=\"/guide/").lacks("similar words");
    visitor.get("/search?q=stroage").await.has("with similar words");
    visitor.get("/live/search?q=bench").await.has("href=\"/benchmarks\"");
    visitor.get("/live/search?q=%3Cb%3Ex").await.lacks("<b>x");

    for (query, closed_page) in [("on-call", "/docs/operations/on-call"), ("aud", "/admin/audit")] {
        let page = format!("/live/search?q={query}");
        admin.get(&page).await.has(closed_page);
        visitor.get(&page).await.lacks(closed_page);
    }
}

#[tokio::test]
async fn a_centre_sets_its_own_links_and_footer() {
    let settings = "site.footer = '[Terms](/docs/terms) <script>x</script>'\n\
         site.links = [\n\
           { label = 'Tickets <i>', url = 'https://tickets.example.org/?a=\"b' },\n\
           { label = 'Grafana', url = 'https://grafana.example.org', menu = 'admin' },\n\
         ]";
    let portal = Portal::start(settings).await;

    let page = portal.visitor().get("/news").await.lacks("Grafana").lacks("<script>x");
    let help_menu = page.between(">Help</summary>", "</details>");
    assert!(help_menu.contains("?a=&#34;b\">Tickets &#60;i&#62;</a>"), "{help_menu}");
    assert!(page.between("<footer", "</footer>").contains("href=\"/docs/terms\""));

    portal.sign_in_as("ada", "admin").await.get("/news").await.has("Grafana");
}
