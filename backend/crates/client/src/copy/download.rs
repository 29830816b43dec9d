//! From a cluster to this computer. Each file takes its place only when it is whole.

use std::{
    fs::{self, File},
    io::{Seek, Write},
    path::{Component, Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use hpc_portal_api_types::files::{FileEntry, FileTree};
use indicatif::ProgressBar;
use reqwest::{Method, Response, StatusCode, header};
use tempfile::NamedTempFile;

use super::{
    Copy, SAMPLED_FILES, is_earlier_copy,
    remote::{Remote, path_below},
    tally::{Tally, is_same},
};
use crate::portal::{self, PATIENT_TRIES};

const FILES_AT_ONCE: usize = 4;

/// With `is_into`, the target is the folder that the source goes into.
pub async fn run(
    asked: &Copy,
    source: &Remote<'_>,
    target: &Path,
    is_into: bool,
    tally: &mut Tally,
) -> Result<()> {
    source.is_folder().await?;
    let tree = source
        .tree()
        .await?
        .with_context(|| format!("there is no {} on the cluster", source.path))?;
    let name = tree.path.rsplit('/').next().unwrap_or_default();
    let place = |name: &str| if is_into { local_path(target, name) } else { Ok(target.to_owned()) };

    if asked.zip {
        return fetch_archive(asked, source, &place(&format!("{name}.zip"))?, tally).await;
    }
    let is_lone_file = tree.items.first().is_some_and(|entry| entry.path == tree.path);
    let is_again = !is_lone_file && has_copy_of(asked, &tree, target);
    let top = if is_again { target.to_owned() } else { place(name)? };
    ensure!(asked.recursive || is_lone_file, "{} is a folder; give -r", source.path);
    ensure!(
        !tree.is_partial,
        "{} is too large to list whole; copy its folders one by one",
        source.path
    );

    let folder = if is_lone_file && !is_into {
        None
    } else if is_lone_file {
        Some(target)
    } else {
        Some(top.as_path())
    };
    if let Some(folder) = folder {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    for path in &tree.unread {
        tally.fail(format!("you may not read {path}"));
    }

    let mut wanted = Vec::new();
    for entry in &tree.items {
        let below = path_below(&tree, &entry.path);
        if !asked.wants_path(below) {
            continue;
        }

        match local_path(&top, below).and_then(|path| prepare(asked, entry, path, tally)) {
            Ok(path) => wanted.extend(path.map(|path| (entry, path))),
            Err(error) => tally.fail(format!("{}: {error:#}", entry.path)),
        }
    }
    tally.bar.inc_length(wanted.iter().map(|(entry, _)| entry.size).sum());

    let bar = &tally.bar.clone();
    let fetches = wanted
        .iter()
        .map(async |(entry, path)| (path, fetch(&source.at(&entry.path), entry, path, bar).await));
    let mut outcomes = stream::iter(fetches).buffer_unordered(FILES_AT_ONCE);
    while let Some((path, outcome)) = outcomes.next().await {
        match outcome {
            Ok(()) => tally.copied += 1,
            Err(error) if portal::may_pass(&error) => return Err(error),
            Err(error) => tally.fail(format!("{}: {error:#}", path.display())),
        }
    }
    Ok(())
}

/// Whether the target is itself an earlier copy of the only source.
fn has_copy_of(asked: &Copy, source: &FileTree, target: &Path) -> bool {
    if asked.paths.len() > 2 || asked.paths[1].ends_with(std::path::is_separator) {
        return false;
    }

    let is_wanted =
        |entry: &&FileEntry| entry.is_file() && asked.wants_path(path_below(source, &entry.path));
    let is_here = |entry: &FileEntry| {
        let path = local_path(target, path_below(source, &entry.path));
        path.is_ok_and(|path| fs::metadata(path).is_ok_and(|here| is_same(&here, entry)))
    };

    let sampled = source.items.iter().filter(is_wanted).take(SAMPLED_FILES);
    is_earlier_copy(&sampled.map(is_here).collect::<Vec<bool>>())
}

/// A name from the cluster never leads out of the folder, whatever this system makes of its letters.
fn local_path(folder: &Path, below: &str) -> Result<PathBuf> {
    let mut path = folder.to_owned();

    for name in below.split('/').filter(|name| !name.is_empty()) {
        let parts: Vec<Component> = Path::new(name).components().collect();
        let is_plain =
            matches!(parts[..], [Component::Normal(_)]) && !(cfg!(windows) && name.contains(':'));
        ensure!(is_plain, "this computer cannot have a file of that name");
        path.push(name);
    }
    Ok(path)
}

/// Makes a folder, or gives back the path of a file that is to be fetched.
fn prepare(
    asked: &Copy,
    entry: &FileEntry,
    path: PathBuf,
    tally: &mut Tally,
) -> Result<Option<PathBuf>> {
    if entry.is_folder() {
        fs::create_dir_all(path)?;
        return Ok(None);
    }
    if !entry.is_file() {
        tally.warn(format!("{} is left out: it is a link, or no file", entry.path));
        return Ok(None);
    }

    if fs::metadata(&path).is_ok_and(|here| asked.no_clobber || is_same(&here, entry)) {
        tally.skipped += 1;
        return Ok(None);
    }
    Ok(Some(path))
}

fn temporary_beside(path: &Path, mode: u32) -> Result<NamedTempFile> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.prefix(".hpc-");

    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;

    builder.tempfile_in(folder).with_context(|| format!("cannot write in {}", folder.display()))
}

async fn save(mut response: Response, mut file: &File, bar: &ProgressBar) -> Result<()> {
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    Ok(())
}

async fn fetch(
    source: &Remote<'_>,
    entry: &FileEntry,
    path: &Path,
    bar: &ProgressBar,
) -> Result<()> {
    let temporary = temporary_beside(path, u32::from_str_radix(&entry.mode, 8)? & 0o777 | 0o600)?;
    let mut file = temporary.as_file();

    let attempt = async |_| {
        let offset = file.stream_position()?;
        let mut request = source.request(Method::GET, "/content");
        if (1..entry.size).contains(&offset) {
            request = request
                .header(header::RANGE, format!("bytes={offset}-"))
                .header(header::IF_RANGE, format!("\"{}\"", entry.version));
        }

        let response = portal::send(request).await?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            file.rewind()?;
            bar.dec(offset);
        }
        save(response, file, bar).await
    };
    portal::persist(PATIENT_TRIES, attempt).await?;

    temporary
        .as_file()
        .set_modified(UNIX_EPOCH + Duration::from_secs(entry.modified_at.0.unsigned_abs()))?;
    temporary.persist(path)?;
    Ok(())
}

async fn fetch_archive(
    asked: &Copy,
    source: &Remote<'_>,
    path: &Path,
    tally: &mut Tally,
) -> Result<()> {
    if asked.no_clobber && path.exists() {
        tally.skipped += 1;
        return Ok(());
    }

    let temporary = temporary_beside(path, 0o666)?;
    let response = portal::send(source.request(Method::GET, "/archive")).await?;
    save(response, temporary.as_file(), &tally.bar).await.context("the archive broke off")?;

    temporary.persist(path)?;
    tally.copied += 1;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_the_cluster_cannot_lead_out_of_the_folder() {
        assert_eq!(local_path(Path::new("top"), "a b//c").unwrap(), Path::new("top/a b/c"));

        for below in ["..", "a/../../b", "a/."] {
            assert!(local_path(Path::new("top"), below).is_err(), "{below}");
        }
    }
}
