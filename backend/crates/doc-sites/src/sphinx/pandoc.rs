//! Running pandoc, which may read nothing but the text that it is given.

use std::{io::ErrorKind, path::Path, process::Command, sync::Mutex, thread, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hpc_portal_base::program;
use hpc_portal_markup::pattern;
use pandoc_ast::Pandoc;

use super::{Document, prepare::Prepared};
use crate::{
    Folder, Options,
    draft::{Notes, quoted},
};

/// Where a reference that is not defined leads.
pub(super) const UNDEFINED_ADDRESS: &str = "portal:undefined";

const MAX_PROCESSES: usize = 4;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const ARGUMENTS: [&str; 7] =
    ["+RTS", "-M512m", "-RTS", "--sandbox", "--preserve-tabs", "--from=rst", "--to=json"];

/// Reads the files, several at once. They come back in order, each with its notes.
pub(super) fn read_all(
    files: Vec<Prepared>,
    folder: &Folder,
    options: &Options,
) -> Result<Vec<(Document, Notes)>> {
    let processes = thread::available_parallelism().map_or(1, usize::from).min(MAX_PROCESSES);
    let waiting = Mutex::new(files);
    let next = || waiting.lock().ok()?.pop();

    let work = || {
        let outcome: Result<Vec<_>> =
            std::iter::from_fn(next).map(|file| read(file, folder, &options.pandoc)).collect();

        // After a failure, the other threads need not go on.
        while outcome.is_err() && next().is_some() {}
        outcome
    };

    let mut documents = Vec::new();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..processes).map(|_| scope.spawn(work)).collect();

        for worker in workers {
            documents
                .extend(worker.join().map_err(|_| anyhow!("pandoc's answer cannot be read"))??);
        }
        anyhow::Ok(())
    })?;

    documents.sort_by(|(left, _), (right, _)| left.file.cmp(&right.file));
    Ok(documents)
}

fn read(prepared: Prepared, folder: &Folder, pandoc: &Path) -> Result<(Document, Notes)> {
    let Prepared { file, text, directives, mut notes, .. } = prepared;
    let (mut json, warnings) = run(pandoc, &text, &file)?;

    let definitions = stand_ins(&text, &warnings, &mut notes);
    if !definitions.is_empty() {
        (json, _) = run(pandoc, &format!("{text}\n\n{definitions}"), &file)?;
    }

    folder.charge(json.len())?;
    let tree: Pandoc = serde_json::from_str(&json)
        .with_context(|| format!("{file}: it nests too deep, or pandoc is too new"))?;

    Ok((Document { file, blocks: tree.blocks, directives }, notes))
}

/// pandoc drops the text of a reference that is not defined. These definitions keep it.
fn stand_ins(text: &str, warnings: &str, notes: &mut Notes) -> String {
    let lost = pattern!(r#"Reference not found for '(?:Key "([^"\n]+)"|([^\n]+?))' at"#);
    let mut known = text.to_lowercase();
    let mut definitions = String::new();

    for found in lost.captures_iter(warnings) {
        let (clue, definition) = match (found.get(1), found.get(2)) {
            (Some(name), _) => {
                let name = as_written(name.as_str(), text);
                (format!("|{name}|"), format!(".. |{name}| replace:: \\|{name}\\|"))
            }
            (_, name) => {
                let name = name.map_or("", |name| name.as_str());
                (format!("{name}_"), format!(".. _`{name}`: {UNDEFINED_ADDRESS}"))
            }
        };

        // It also warns of a heading's substitutions, which it then finds after all.
        if known.contains(&format!(".. {}", clue.to_lowercase())) {
            continue;
        }
        known += &definition;

        notes.add(&clue, format!("{} is not defined, and stays as text.", quoted(&clue)));
        definitions += &format!("{definition}\n\n");
    }
    definitions
}

/// pandoc names a substitution in lower case.
fn as_written<'a>(name: &'a str, text: &'a str) -> &'a str {
    text.split('|').find(|part| part.eq_ignore_ascii_case(name)).unwrap_or(name)
}

/// Returns what pandoc prints, and its warnings.
fn run(pandoc: &Path, text: &str, file: &str) -> Result<(String, String)> {
    let outcome = match program::run(Command::new(pandoc).args(ARGUMENTS), text, TIME_LIMIT) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            bail!("a Sphinx site needs pandoc 2.15 or later, and it is not installed")
        }
        outcome => outcome.with_context(|| format!("{file}: pandoc cannot read it"))?,
    };

    ensure!(outcome.is_success, "{file}: pandoc cannot read it: {}", outcome.errors.trim());
    Ok((outcome.output, outcome.errors))
}
