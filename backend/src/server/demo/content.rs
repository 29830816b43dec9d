//! The example site's content, with what can only be known at the start.

use anyhow::{Result, anyhow};
use hpc_portal_base::clock;
use hpc_portal_sandbox::Cluster;
use hpc_portal_shared::names::SystemName;
use include_dir::Dir;
use jiff::{Span, civil::Date};

use super::EXAMPLE_SITE;
use crate::{
    app::App,
    audit::Actor,
    publishing::import_export::{self, Files},
};

const AUTHOR: Actor = Actor::Command("demo");

/// Publishes the site and the cluster's modules. What was edited in an earlier run is left alone.
pub async fn publish(app: &App, cluster: Option<&Cluster>) -> Result<()> {
    let site = app.published().await.map_err(|error| anyhow!(error.message))?;

    if site.systems.is_empty() {
        publish_example_site(app).await?;
    }

    if let Some(cluster) = cluster
        && site.software.is_empty()
    {
        publish_modules(app, cluster).await?;
    }
    Ok(())
}

async fn publish_example_site(app: &App) -> Result<()> {
    let mut files = coming_events(app);
    add_files(&EXAMPLE_SITE, &mut files);

    import(app, &files, None).await
}

async fn publish_modules(app: &App, cluster: &Cluster) -> Result<()> {
    let spider = ["bash", "-lc", "$LMOD_DIR/spider -o spider-json $MODULEPATH"];
    let modules = cluster.run("portal", &spider)?;
    let files = Files::from([("modules.json".to_owned(), modules.into_bytes())]);

    import(app, &files, Some(&SystemName::new("castor"))).await
}

async fn import(app: &App, files: &Files, system: Option<&SystemName>) -> Result<()> {
    let bundle = import_export::read(files, system, &app.config)?;

    bundle.store(&app.db, AUTHOR).await.map_err(|error| anyhow!(error.message))?;
    Ok(())
}

/// Adds every file in `dir` and below it.
fn add_files(dir: &Dir, files: &mut Files) {
    for file in dir.files() {
        files.insert(file.path().to_string_lossy().into_owned(), file.contents().to_vec());
    }

    for subfolder in dir.dirs() {
        add_files(subfolder, files);
    }
}

/// The calendar's entries. They are dated from today, because fixed dates would soon be past.
fn coming_events(app: &App) -> Files {
    let today = clock::local(clock::now(), &app.config.site.zone).date();
    let in_days = |days: i32| today.saturating_add(Span::new().days(days));

    Files::from([
        event_file(
            "first-steps",
            in_days(4),
            "title = 'First steps on Castor'\nkind = 'course'\nlocation = 'Online'",
            "An example entry. The course follows [these exercises](/docs/course-material).",
        ),
        event_file(
            "tribe-firmware",
            in_days(12),
            "title = 'Firmware update on Tribe'\nkind = 'maintenance'\nsystems = ['tribe']",
            "An example entry. Tribe will run no jobs during the update.",
        ),
    ])
}

/// The name and content of the file for an event that takes one working day.
fn event_file(slug: &str, day: Date, header: &str, body: &str) -> (String, Vec<u8>) {
    let text =
        format!("+++\n{header}\nstart = {day}T09:00:00\nend = {day}T16:00:00\n+++\n{body}\n");
    (format!("events/{slug}.md"), text.into_bytes())
}
