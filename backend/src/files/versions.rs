//! A write names the version of the file that it was made from, and replaces no other.

use std::time::Duration;

use futures_util::FutureExt;
use hpc_portal_base::secret;
use hpc_portal_cluster::sftp::{Attributes, FileError, Files, Lane, Staged, Upload, names};

use super::{detached, location::FileLocation, lock};
use crate::{app::App, failure::Failure};

/// What a write may replace.
#[derive(Clone, PartialEq, Eq)]
pub enum Replacing {
    Nothing,
    Anything,
    /// Only the file that has this [`file_version`] or [`text_version`].
    Version(String),
}

/// A version from a file's size and time. It is cheap for a file of any size, but blind to a change
/// that keeps the size within one second.
pub fn file_version(file: &Attributes) -> String {
    format!("{}-{}", file.size, file.modified.0)
}

/// A version from a file's whole content.
pub fn text_version(text: impl AsRef<[u8]>) -> String {
    secret::hash(text)
}

/// The size of the largest file that is read whole, to edit it or to find its [`text_version`].
pub fn max_text_bytes(app: &App) -> u64 {
    app.config.limits.script_bytes.get().into()
}

/// Opens an upload to the location. It refuses what it can before any bytes are sent.
pub async fn begin_write(
    app: &App,
    location: &FileLocation,
    replacing: &Replacing,
    lane: Lane,
) -> Result<Upload, Failure> {
    location.require_writable()?;
    let files = location.files();
    let path = location.real_path().await?;

    find_replaceable(app, &files, &path, replacing).await?;

    let may_replace = *replacing != Replacing::Nothing;
    files.upload(&path, may_replace, lane).await.map_err(|error| match error {
        FileError::Missing(_) => location.missing_folder(),
        error => error.into(),
    })
}

/// Puts the upload in its file's place, and returns its version.
pub async fn finish_write(
    app: &App,
    location: &FileLocation,
    replacing: Replacing,
    upload: Upload,
) -> Result<String, Failure> {
    let staged = upload.finish().await?;
    let app = app.clone();
    let files = location.files();

    detached::run(async move {
        let path = staged.path().to_owned();
        let replacement = replace(&app, &files, staged, &replacing).boxed();
        lock::with_lock(&app.db, &path, replacement).await
    })
    .await
}

async fn replace(
    app: &App,
    files: &Files,
    staged: Staged,
    replacing: &Replacing,
) -> Result<String, Failure> {
    let mut new = staged.attributes().await?;
    let Some(old) = find_replaceable(app, files, staged.path(), replacing).await? else {
        staged.put_in_place().await?;
        return Ok(file_version(&new));
    };

    // Times have whole seconds, and the new file must not pass for the old one.
    if old.must_be_rewritten() {
        // Only a file's owner may set its time.
        if old.size == new.size && old.modified >= new.modified {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }

        let path = staged.path().to_owned();
        staged.rewrite(&old, new.size).await?;

        let rewritten = files.stat(&path).await.map_err(|_| FileError::Unconfirmed(path))?;
        return Ok(file_version(&rewritten));
    }

    // A server that cannot set a time still gets the file.
    let a_second_later = new.modified.plus(1);
    if file_version(&old) == file_version(&new) && staged.set_time(a_second_later).await.is_ok() {
        new.modified = a_second_later;
    }

    staged.replace(&old).await?;
    Ok(file_version(&new))
}

/// The file that a write to `path` would replace, if any. Fails if `replacing` forbids the write.
async fn find_replaceable(
    app: &App,
    files: &Files,
    path: &str,
    replacing: &Replacing,
) -> Result<Option<Attributes>, Failure> {
    let Some(old) = files.find(path).await? else {
        return match replacing {
            Replacing::Version(_) => Err(FileError::Missing(path.to_owned()).into()),
            Replacing::Nothing | Replacing::Anything => Ok(None),
        };
    };

    if !old.is_file() || *replacing == Replacing::Nothing {
        return Err(FileError::Exists(path.to_owned()).into());
    }

    if let Replacing::Version(version) = replacing
        && !has_version(app, files, path, &old, version).await?
    {
        return Err(Failure::conflict(format!(
            "{} has changed since you opened it, so it was not replaced.",
            names::shown(path)
        )));
    }

    Ok(Some(old))
}

/// Whether a file has this version, of either kind.
async fn has_version(
    app: &App,
    files: &Files,
    path: &str,
    file: &Attributes,
    version: &str,
) -> Result<bool, FileError> {
    if version == file_version(file) {
        return Ok(true);
    }

    let max_bytes = max_text_bytes(app);
    if file.size > max_bytes {
        return Ok(false);
    }

    let content = files.read(path, 0..max_bytes + 1).await?;
    Ok(version == text_version(content))
}
