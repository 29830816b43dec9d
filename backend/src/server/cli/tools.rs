//! Commands that read tools' output.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{
    config::{Config, Limits},
    text_file,
};
use hpc_portal_shared::{names::SystemName, words};
use sqlx::AnyPool;

use super::arguments::ConfigFile;
use crate::{
    audit::Actor,
    benchmarks::import::{self, Labels},
    content::{records::Kind, revisions},
};

pub fn parse(path: &Path) -> Result<()> {
    let bytes = read_input(path, &Limits::default())?;

    let file_name = || path.display().to_string();
    let text = text_file::decode(&bytes).with_context(file_name)?;
    let parsed =
        hpc_portal_formats::parse(&text).map_err(|why| anyhow!(why)).with_context(file_name)?;

    let json = serde_json::to_string_pretty(&parsed)?;
    writeln!(io::stdout(), "{json}")?;
    Ok(())
}

pub async fn import_benchmarks(
    settings: &ConfigFile,
    system: &SystemName,
    files: &[PathBuf],
    labels: &Labels,
) -> Result<()> {
    let (config, db) = settings.open().await?;
    require_system(&config, &db, system).await?;

    let mut texts = Vec::new();
    for path in files {
        texts.push((path.display().to_string(), read_input(path, &config.limits)?));
    }

    let runs = import::all(&db, &config, Actor::Command("import-benchmark"), system, texts, labels)
        .await
        .map_err(|error| anyhow!(error.message))?;

    for (path, (run, is_new)) in files.iter().zip(runs) {
        let state = run.state.label().to_lowercase();
        let note = if is_new { "" } else { ", stored before" };
        let url = config.url(&run.url());

        println!("{}: {}, {state}{note}. {url}", path.display(), run.name());
        if let Some(problem) = &run.facts.problem {
            println!("  {problem}");
        }
    }
    Ok(())
}

/// Refuses a system that has neither a published record nor a Slurm.
async fn require_system(config: &Config, db: &AnyPool, system: &SystemName) -> Result<()> {
    let published = revisions::published(db).await?;
    let is_published =
        published.iter().any(|item| item.kind == Kind::System && item.slug == system.as_str());

    ensure!(
        is_published || config.clusters.contains_key(system),
        "there is no system called “{system}”"
    );
    Ok(())
}

/// Reads a file, or standard input for `-`. It may be no larger than an import.
fn read_input(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let limit = u64::from(limits.import_bytes.get());
    let bytes =
        read_up_to(path, limit + 1).with_context(|| format!("cannot read {}", path.display()))?;

    ensure!(
        bytes.len() as u64 <= limit,
        "{} is larger than the limit of {}",
        path.display(),
        words::bytes(limit)
    );
    Ok(bytes)
}

fn read_up_to(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };

    let mut bytes = Vec::new();
    source.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
