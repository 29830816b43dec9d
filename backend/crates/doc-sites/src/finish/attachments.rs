//! The pictures and other files that pages link to.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use hpc_portal_base::{media_types::media_type, secret, slugs::slug_of};

use crate::{Attachment, FetchPicture, Folder, Note, folder};

const HASH_LENGTH: usize = 10;
const MAX_EXTENSION_BYTES: usize = 10;

/// The kinds of file that may hold a page which is not converted.
const PAGE_EXTENSIONS: [&str; 6] = ["html", "htm", "ipynb", "adoc", "wiki", "docx"];

pub(super) struct Attachments<'a> {
    pub folder: &'a Folder,
    fetch_picture: Option<&'a FetchPicture>,
    names_by_path: HashMap<String, String>,
    /// For each picture on another host, its address here or why it has none.
    fetched: HashMap<String, Result<String, String>>,
    bytes_by_name: BTreeMap<String, Vec<u8>>,
}

impl<'a> Attachments<'a> {
    pub fn new(folder: &'a Folder, fetch_picture: Option<&'a FetchPicture>) -> Self {
        Self {
            folder,
            fetch_picture,
            names_by_path: HashMap::new(),
            fetched: HashMap::new(),
            bytes_by_name: BTreeMap::new(),
        }
    }

    /// Takes along a picture from another host. Returns its address, or why it has none.
    pub fn fetch(&mut self, url: &str) -> Result<String, String> {
        let Some(fetch_picture) = self.fetch_picture else {
            return Err("put it in the folder, or import with --fetch-pictures".to_owned());
        };

        let outcome = self.fetched.entry(url.to_owned()).or_insert_with(|| {
            let (bytes, extension) = fetch_picture(url).map_err(|error| format!("{error:#}"))?;
            let path = url.split(['?', '#']).next().unwrap_or_default();
            let name =
                name_for(&format!("{}.{extension}", folder::without_extension(path)), &bytes);

            self.bytes_by_name.insert(name.clone(), bytes);
            Ok(format!("/media/{name}"))
        });
        outcome.clone()
    }

    /// Takes a file along, and returns its address.
    pub fn attach(&mut self, path: &str) -> Result<String> {
        if !self.names_by_path.contains_key(path) {
            let bytes = self.folder.bytes(path)?.into_owned();
            let name = name_for(path, &bytes);

            self.names_by_path.insert(path.to_owned(), name.clone());
            self.bytes_by_name.insert(name, bytes);
        }
        Ok(format!("/media/{}", self.names_by_path[path]))
    }

    /// One note for each file that may be a page, and one for all pictures that no page shows.
    pub fn notes_on_unused(&self, root: &str) -> Vec<Note> {
        let is_served = |path: &&str| !path.split('/').any(|name| name.starts_with('_'));
        let unused =
            self.folder.paths_below(root).filter(|path| !self.names_by_path.contains_key(*path));
        let mut notes = Vec::new();
        let mut pictures = Vec::new();

        for path in unused.filter(is_served) {
            if PAGE_EXTENSIONS.contains(&folder::extension(path).as_str()) {
                notes.push(Note::on_file(path, "This kind of file is not imported."));
            } else if is_picture(path) {
                pictures.push(path);
            }
        }

        if let [first, others @ ..] = pictures.as_slice() {
            let text = match others.len() {
                0 => "No page shows this picture, so it was skipped.".to_owned(),
                count => {
                    format!("No page shows this picture or {count} more, so they were skipped.")
                }
            };
            notes.push(Note::on_file(first, text));
        }
        notes
    }

    pub fn finish(self) -> Vec<Attachment> {
        self.bytes_by_name.into_iter().map(|(name, bytes)| Attachment { name, bytes }).collect()
    }
}

pub(super) fn is_picture(path: &str) -> bool {
    media_type(path.as_ref()).is_some_and(|media_type| media_type.starts_with("image/"))
}

/// With the hash in its name, a draft's picture never replaces that of a published page.
fn name_for(path: &str, bytes: &[u8]) -> String {
    let (_, stem) = folder::split(folder::without_extension(path));
    let hash = secret::hash(bytes).replace(['-', '_'], "").to_lowercase();
    let mut extension = slug_of(&folder::extension(path)).replace('-', "");
    extension.truncate(MAX_EXTENSION_BYTES);

    let parts = [slug_of(stem), hash[..HASH_LENGTH].to_owned(), extension];
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join(".")
}
