//! Commands that read tools' output.

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{
    config::{Config, Limits},
    text_file,
};
use sqlx::AnyPool;

use crate::{
    audit::Actor,
    benchmarks::{import, import::Labels},
    content::{records::Kind, revisions},
};

/// `-` is standard input.
fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let limit = u64::from(limits.import_bytes.get());
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> = match path == Path::new("-") {
        true => Ok(Box::new(std::io::stdin())),
        false => std::fs::File::open(path).map(|file| Box::new(file) as Box<dyn Read>),
    };
    source
        .and_then(|it| it.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= limit,
        "{} is larger than the limit of {}",
        path.display(),
        hpc_portal_shared::words::bytes(limit)
    );
    Ok(bytes)
}

pub fn parse(path: &Path) -> Result<()> {
    let bytes = read(path, &Limits::default())?;
    let parsed = text_file::decode(&bytes)
        .map_err(anyhow::Error::from)
        .and_then(|text| hpc_portal_formats::parse(&text).map_err(|why| anyhow!(why)));
    let json = serde_json::to_string_pretty(&parsed.with_context(|| path.display().to_string())?)?;
    Ok(writeln!(std::io::stdout(), "{json}")?)
}

pub async fn import_benchmarks(
    config: &Config,
    db: &AnyPool,
    system: &str,
    files: &[PathBuf],
    labels: &Labels,
) -> Result<()> {
    let is_published = revisions::published(db)
        .await?
        .iter()
        .any(|(kind, slug, _)| *kind == Kind::System && slug == system);
    ensure!(
        is_published || config.clusters.contains_key(system),
        "there is no system called “{system}”"
    );
    let texts = files
        .iter()
        .map(|path| Ok((path.display().to_string(), read(path, &config.limits)?)))
        .collect::<Result<_>>()?;
    let runs = import::all(db, config, Actor::Command("import-benchmark"), system, texts, labels)
        .await
        .map_err(|error| anyhow!(error.message))?;
    for (path, (run, is_new)) in files.iter().zip(runs) {
        let known = if is_new { "" } else { ", stored before" };
        println!(
            "{}: {}, {}{known}. {}",
            path.display(),
            run.name(),
            run.state.label().to_lowercase(),
            config.url(&run.url())
        );
        run.facts.problem.iter().for_each(|problem| println!("  {problem}"));
    }
    Ok(())
}
