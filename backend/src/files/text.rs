//! Editing a text file, without overwriting a version that the editor has not seen.

use hpc_portal_api_types::{error::ErrorCode, files::FileText};
use hpc_portal_cluster::sftp::Lane;
use hpc_portal_shared::words;

use super::{
    location::FileLocation,
    versions::{self, Replacing, max_text_bytes},
};
use crate::{app::App, failure::Failure};

pub async fn read(app: &App, location: &FileLocation) -> Result<FileText, Failure> {
    let max_bytes = max_text_bytes(app);
    let files = location.files();
    let path = location.real_path().await?;

    if files.size(&path).await? > max_bytes {
        return Err(Failure::invalid(too_large(max_bytes)));
    }

    // The file may have grown since, and its start must not pass for all of it.
    let bytes = files.read(&path, 0..max_bytes + 1).await?;
    if bytes.len() as u64 > max_bytes {
        return Err(Failure::invalid(too_large(max_bytes)));
    }

    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => {
            let version = versions::text_version(&text);
            Ok(FileText { text, version })
        }
        _ => Err(Failure::invalid("This is not UTF-8 text, so editing it here would damage it.")),
    }
}

/// Saves a text, but only one that [`read`] would give back. Returns the new version.
pub async fn write(app: &App, location: &FileLocation, new: &FileText) -> Result<String, Failure> {
    location.require_writable()?;

    let max_bytes = max_text_bytes(app);
    if new.text.len() as u64 > max_bytes {
        let message = format!("{} Upload this one instead.", too_large(max_bytes));
        return Err(Failure::new(ErrorCode::TooLarge, message));
    }
    if new.text.contains('\0') {
        return Err(Failure::invalid("Text cannot hold a NUL. Upload this file instead."));
    }

    let replacing = match new.version.as_str() {
        "" => Replacing::Nothing,
        version => Replacing::Version(version.to_owned()),
    };

    let mut upload = versions::begin_write(app, location, &replacing, Lane::Brief).await?;
    upload.write(new.text.as_bytes()).await?;
    versions::finish_write(app, location, replacing, upload).await?;

    Ok(versions::text_version(&new.text))
}

/// The text to put in a browser's editor. It is empty for a file that does not exist yet.
pub async fn read_for_browser(app: &App, location: &FileLocation) -> Result<FileText, Failure> {
    location.require_writable()?;
    if location.files().find(location.path()).await?.is_none() {
        return Ok(FileText::default());
    }

    let file = read(app, location).await?;
    if file.text.contains('\r') && !has_only_crlf(&file.text) {
        let message = "This file mixes kinds of line end, which a browser would change.";
        return Err(Failure::invalid(message));
    }

    Ok(file)
}

/// Saves what a browser has sent, after giving it the file's line ends. Browsers send every line
/// break as CRLF, so the file has to tell which kind is meant.
pub async fn write_from_browser(
    app: &App,
    location: &FileLocation,
    sent: &mut FileText,
) -> Result<String, Failure> {
    let is_new_file = sent.version.is_empty();
    let keeps_crlf = !is_new_file && has_only_crlf(&read(app, location).await?.text);
    if !keeps_crlf {
        sent.text = sent.text.replace("\r\n", "\n");
    }

    write(app, location, sent).await
}

fn has_only_crlf(text: &str) -> bool {
    text.contains('\n') && !text.replace("\r\n", "").contains(['\r', '\n'])
}

fn too_large(max_bytes: u64) -> String {
    format!("Only files of up to {} can be edited here.", words::bytes(max_bytes))
}
