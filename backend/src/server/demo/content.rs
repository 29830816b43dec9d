//! The example site's content, with what can only be known at the start.

use anyhow::{Result, anyhow};
use hpc_portal_base::clock;
use hpc_portal_sandbox::Cluster;
use include_dir::Dir;
use jiff::Span;

use super::EXAMPLE_SITE;
use crate::{
    app::App,
    publishing::{import_export, import_export::Files},
};

const AUTHOR: crate::audit::Actor = crate::audit::Actor::Command("demo");

/// What was edited in an earlier run is left alone.
pub async fn publish(app: &App, cluster: Option<&Cluster>) -> Result<()> {
    let site = app.published().await.map_err(|error| anyhow!(error.message))?;
    if site.systems.is_empty() {
        let mut files = events(app);
        collect(&EXAMPLE_SITE, &mut files);
        import_export::read(&files, None, &app.config)?.store(&app.db, AUTHOR).await?;
    }
    if let Some(cluster) = cluster.filter(|_| site.software.is_empty()) {
        let modules = cluster
            .run("portal", &["bash", "-lc", "$LMOD_DIR/spider -o spider-json $MODULEPATH"])?;
        let files = Files::from([("modules.json".to_owned(), modules.into_bytes())]);
        import_export::read(&files, Some("castor"), &app.config)?.store(&app.db, AUTHOR).await?;
    }
    Ok(())
}

fn collect(dir: &Dir, files: &mut Files) {
    files.extend(
        dir.files()
            .map(|file| (file.path().to_string_lossy().into_owned(), file.contents().to_vec())),
    );
    dir.dirs().for_each(|inner| collect(inner, files));
}

/// Fixed dates would soon be past.
fn events(app: &App) -> Files {
    let today = clock::local(clock::now(), &app.config.site.zone).date();
    let event = |slug: &str, days: i32, header: &str, body: &str| {
        let day = today.saturating_add(Span::new().days(days));
        (
            format!("events/{slug}.md"),
            format!("+++\n{header}\nstart = {day}T09:00:00\nend = {day}T16:00:00\n+++\n{body}\n")
                .into_bytes(),
        )
    };
    Files::from([
        event(
            "first-steps",
            4,
            "title = 'First steps on Castor'\nkind = 'course'\nlocation = 'Online'",
            "An example entry. The course follows [these exercises](/docs/course-material).",
        ),
        event(
            "tribe-firmware",
            12,
            "title = 'Firmware update on Tribe'\nkind = 'maintenance'\nsystems = ['tribe']",
            "An example entry. Tribe will run no jobs during the update.",
        ),
    ])
}
