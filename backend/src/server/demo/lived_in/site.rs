//! What the portal itself holds of a lived-in centre: pages, news, uptime and benchmarks.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use hpc_portal_base::clock;
use jiff::{Span, civil::Date};
use regex::{Captures, Regex};

use super::{FOLDER, benchmarks, uptime};
use crate::{
    app::App,
    publishing::import_export::Files,
    server::demo::{EXAMPLE_SITE, files},
};

/// The file in the demo's folder that holds the day of its first lived-in start. The news, the
/// outages and the regression are dated from that day, so that they agree at every later start.
const FIRST_DAY_FILE: &str = "lived-in-since";

pub async fn furnish(app: &App, dir: &Path) -> Result<()> {
    let today = clock::local(clock::now(), &app.config.site.zone).date();
    let first_day_file = dir.join(FIRST_DAY_FILE);
    let saved_day = fs::read_to_string(&first_day_file).ok().and_then(|text| text.parse().ok());
    let first_day: Date = saved_day.unwrap_or(today);

    // Only once, so that what an editor has changed or deleted stays so.
    if saved_day.is_none() {
        files::import(app, &pages(today)?, None).await?;
        fs::write(first_day_file, today.to_string())?;
    }

    uptime::fill(app, first_day, today).await?;
    benchmarks::fill(app, first_day, today).await
}

/// The files of `lived-in/site`, in which `@today-3` stands for a date. One that the example site
/// has too holds only the keys that it adds.
fn pages(today: Date) -> Result<Files> {
    let relative_date = Regex::new(r"@today([+-]\d+)")?;
    let write_date = |found: &Captures| {
        let days: i32 = found[1].parse().unwrap_or(0);
        today.saturating_add(Span::new().days(days)).to_string()
    };

    let mut pages = Files::new();
    for (path, bytes) in files::below(FOLDER.get_dir("site").context("no site folder")?) {
        let text = String::from_utf8(bytes)?;
        let mut page = relative_date.replace_all(&text, write_date).into_owned().into_bytes();

        if let Some(original) = EXAMPLE_SITE.get_file(&path) {
            page.extend(original.contents());
        }
        pages.insert(path, page);
    }
    Ok(pages)
}
