//! A write names the version of the file that it was made from, and replaces no other.

use std::time::Duration;

use hpc_portal_base::secret;
use hpc_portal_cluster::sftp::{Attributes, FileError, Files, Lane, Staged, Upload, names};

use super::{Place, lock};
use crate::{app::App, failure::Failure};

/// What a write may replace.
#[derive(Clone, PartialEq, Eq)]
pub enum Replacing {
    Nothing,
    Anything,
    /// From `of_file` or `of_text`.
    Version(String),
}

/// Cheap for a file of any size, but blind to a change that keeps the size within one second.
pub fn of_file(file: &Attributes) -> String {
    format!("{}-{}", file.size, file.modified.0)
}

pub fn of_text(text: impl AsRef<[u8]>) -> String {
    secret::hash(text)
}

/// Refuses what it can before any bytes are sent.
pub async fn begin(
    app: &App,
    place: &Place,
    replacing: &Replacing,
    lane: Lane,
) -> Result<Upload, Failure> {
    place.require_writable()?;
    let files = place.files();
    let path = place.resolved().await?;

    check(app, &files, &path, replacing).await?;
    Ok(files.upload(&path, *replacing != Replacing::Nothing, lane).await?)
}

/// Puts the upload in its file's place, and returns its version.
pub async fn finish(
    app: &App,
    place: &Place,
    replacing: Replacing,
    upload: Upload,
) -> Result<String, Failure> {
    let staged = upload.finish().await?;
    let app = app.clone();
    let files = place.files();

    super::see_through(async move {
        let path = staged.path().to_owned();
        lock::holding(&app.db, &path, Box::pin(replace(&app, &files, staged, &replacing))).await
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
    let Some(old) = check(app, files, staged.path(), replacing).await? else {
        staged.put_in_place().await?;
        return Ok(of_file(&new));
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
        return Ok(of_file(&rewritten));
    }

    // A server that cannot set a time still gets the file.
    if of_file(&old) == of_file(&new) && staged.set_time(new.modified.plus(1)).await.is_ok() {
        new.modified = new.modified.plus(1);
    }
    staged.replace(&old).await?;
    Ok(of_file(&new))
}

/// Returns the file that would be replaced.
async fn check(
    app: &App,
    files: &Files,
    path: &str,
    replacing: &Replacing,
) -> Result<Option<Attributes>, Failure> {
    let Some(old) = files.find(path).await? else {
        return match replacing {
            Replacing::Version(_) => Err(FileError::Missing(path.to_owned()).into()),
            _ => Ok(None),
        };
    };
    if !old.is_file() || *replacing == Replacing::Nothing {
        return Err(FileError::Exists(path.to_owned()).into());
    }

    if let Replacing::Version(version) = replacing
        && *version != of_file(&old)
    {
        let limit = u64::from(app.config.limits.script_bytes.get());
        if old.size > limit || *version != of_text(files.read(path, 0..limit + 1).await?) {
            return Err(Failure::conflict(format!(
                "{} has changed since you opened it, so it was not replaced.",
                names::shown(path)
            )));
        }
    }
    Ok(Some(old))
}
