//! The example site's content, with what can only be known at the start.

use anyhow::{Result, anyhow};
use hpc_portal_base::clock;
use hpc_portal_sandbox::Cluster;
use hpc_portal_shared::names::SystemName;
use jiff::{Span, civil::Date};

use super::{EXAMPLE_SITE, files};
use crate::{app::App, publishing::import_export::Files};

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
    let mut site = coming_events(app);
    site.extend(files::below(&EXAMPLE_SITE));

    files::import(app, &site, None).await
}

/// Publishes the modules that the cluster's Lmod finds.
pub async fn publish_modules(app: &App, cluster: &Cluster) -> Result<()> {
    let spider = ["bash", "-lc", "$LMOD_DIR/spider -o spider-json $MODULEPATH"];
    let modules = cluster.run("portal", &spider)?;
    let list = Files::from([("modules.json".to_owned(), modules.into_bytes())]);

    files::import(app, &list, Some(&SystemName::new(cluster.machine().system()))).await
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
