//! Adding, changing and deleting uploads, without undoing what others did meanwhile.

use hpc_portal_api_types::{people::Person, visibility::Visibility};
use hpc_portal_shared::words;
use sqlx::AnyPool;

use crate::{
    content::{media, media::Upload, store::Change},
    failure::Failure,
};

pub struct UploadOptions<'a> {
    pub readers: Visibility,
    /// Whether a file may take the place of an upload of the same name.
    pub replaces: bool,
    /// The content's generation when the page with the form was drawn.
    pub seen_generation: Option<i64>,
    /// The uploads that the page showed as not public.
    pub closed_names: Vec<&'a str>,
}

pub enum UploadChange {
    SetReaders(Visibility),
    Delete,
}

pub enum UploadOutcome {
    Done {
        message: String,
    },
    /// Someone changed this upload after the page was drawn, so nothing was done.
    Stale {
        name: String,
    },
}

/// Stores all of the files, or none.
pub async fn add(
    db: &AnyPool,
    author: &Person,
    files: &[(String, Vec<u8>)],
    options: &UploadOptions<'_>,
) -> Result<UploadOutcome, Failure> {
    let mut change = Change::begin(db, author.into()).await?;
    let mut stored_names: Vec<String> = Vec::new();
    let mut remarks = String::new();

    for (file_name, bytes) in files {
        let name = unique_name(file_name, &stored_names)?;

        let readers = match media::find(change.connection(), &name).await? {
            None if options.closed_names.contains(&name.as_str()) => {
                return Ok(UploadOutcome::Stale { name });
            }
            None => options.readers,
            Some(_) if !options.replaces => return Err(name_taken(&name)),
            Some(old) if has_changed_since(&old, options.seen_generation) => {
                return Ok(UploadOutcome::Stale { name });
            }
            // The form's choice is there for new files, and "Everyone" unless it is touched.
            Some(old) => old.visibility().max(options.readers),
        };
        media::put(&mut change, &name, readers, bytes, media::Origin::UploadsPage).await?;

        if readers != options.readers {
            remarks += &format!(" {name} stays for {} only.", readers.who());
        }
        stored_names.push(name);
    }
    change.commit().await?;

    let count = words::count(stored_names.len() as u64, "file");
    Ok(UploadOutcome::Done { message: format!("Uploaded {count}.{remarks}") })
}

/// Changes one upload. `seen_generation` is the content's generation when the page was drawn.
pub async fn apply(
    db: &AnyPool,
    author: &Person,
    name: &str,
    requested: UploadChange,
    seen_generation: Option<i64>,
) -> Result<UploadOutcome, Failure> {
    let mut change = Change::begin(db, author.into()).await?;
    let Some(upload) = media::find(change.connection(), name).await? else {
        return Err(Failure::not_found("There is no such upload."));
    };
    if has_changed_since(&upload, seen_generation) {
        return Ok(UploadOutcome::Stale { name: upload.name });
    }

    let name = &upload.name;
    let message = match requested {
        UploadChange::SetReaders(readers) => {
            media::set_visibility(&mut change, name, readers).await?;
            format!("{name} is now for {}.", readers.who())
        }
        UploadChange::Delete => {
            media::delete(&mut change, name).await?;
            format!("{name} is deleted.")
        }
    };

    change.commit().await?;
    Ok(UploadOutcome::Done { message })
}

fn has_changed_since(upload: &Upload, generation: Option<i64>) -> bool {
    generation.is_some_and(|generation| upload.changed_in > generation)
}

/// The name that a file gets as an upload. No other file of the same form may have taken it.
fn unique_name(file_name: &str, taken: &[String]) -> Result<String, Failure> {
    let refusal =
        |reason: String| Failure::invalid(format!("Nothing was uploaded. {reason}")).at("file");

    let Some(name) = media::name_of(file_name) else {
        return Err(refusal(format!("Give “{file_name}” a shorter name, with a letter in it.")));
    };
    if taken.contains(&name) {
        return Err(refusal(format!("Two of the files would be called {name}. Rename one.")));
    }
    Ok(name)
}

fn name_taken(name: &str) -> Failure {
    let message = format!(
        "Nothing was uploaded: there is a {name} already. Rename yours, or tick “Replace”."
    );
    Failure::conflict(message).at("file")
}
