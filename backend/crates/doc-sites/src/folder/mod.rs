//! The files of a site, on the disk or in memory. Nothing outside them can be read through this.

pub mod archive;
mod paths;

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::{Context, Result, bail, ensure};
use hpc_portal_base::text_file;
use hpc_portal_shared::words;
pub use paths::{below, child, extension, is_markdown, resolve, split, without_extension};

const MAX_FILES: usize = 100_000;
/// How much text one import may read and write in all. Includes can multiply a small site.
const MAX_TEXT_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Folder {
    files: Arc<BTreeMap<String, Content>>,
    max_file_bytes: u64,
    text_bytes: Arc<AtomicUsize>,
}

enum Content {
    InMemory(Vec<u8>),
    /// A checkout holds much that no page needs, so a file is read only when it is asked for.
    OnDisk(PathBuf),
}

impl Folder {
    pub fn in_memory(files: BTreeMap<String, Vec<u8>>) -> Self {
        let shown = files.into_iter().filter(|(path, _)| !paths::is_left_out(path));
        let files = shown.map(|(path, bytes)| (path, Content::InMemory(bytes))).collect();

        Self { files: Arc::new(files), max_file_bytes: u64::MAX, text_bytes: Arc::default() }
    }

    /// Lists a folder. A symbolic link counts only if it leads to a file within it.
    pub fn open(dir: &Path, max_file_bytes: u64) -> Result<Self> {
        let top = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
        let mut files = BTreeMap::new();
        let mut unlisted = vec![(top.clone(), String::new())];

        while let Some((dir, prefix)) = unlisted.pop() {
            let cannot_read = || format!("cannot read {}", dir.display());

            for entry in fs::read_dir(&dir).with_context(cannot_read)? {
                let entry = entry.with_context(cannot_read)?;
                let path = child(&prefix, &entry.file_name().to_string_lossy());
                if paths::is_left_out(&path) {
                    continue;
                }

                if !entry.file_type().with_context(cannot_read)?.is_dir() {
                    files.extend(file_within(&top, &entry.path()).map(|file| (path, file)));
                } else if !entry.path().join("pyvenv.cfg").exists() {
                    unlisted.push((entry.path(), path));
                }
            }
            ensure!(files.len() <= MAX_FILES, "the folder holds more than 100,000 files");
        }
        Ok(Self { files: Arc::new(files), max_file_bytes, text_bytes: Arc::default() })
    }

    /// Each file's path, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The paths of the files below a folder, at any depth.
    pub(crate) fn paths_below<'a>(&'a self, dir: &'a str) -> impl Iterator<Item = &'a str> {
        let later = self.files.range(child(dir, "")..).map(|(path, _)| path.as_str());
        later.take_while(move |path| below(dir, path).is_some())
    }

    pub fn contains(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn bytes(&self, path: &str) -> Result<Cow<'_, [u8]>> {
        let file = match self.files.get(path) {
            Some(Content::InMemory(bytes)) => return Ok(Cow::Borrowed(bytes)),
            Some(Content::OnDisk(file)) => file,
            None => bail!("{path} is not in the folder"),
        };

        let cannot_read = || format!("cannot read {path}");
        ensure!(
            fs::metadata(file).with_context(cannot_read)?.len() <= self.max_file_bytes,
            "{path} is larger than limits.import_bytes ({})",
            words::bytes(self.max_file_bytes)
        );
        Ok(Cow::Owned(fs::read(file).with_context(cannot_read)?))
    }

    pub(crate) fn text(&self, path: &str) -> Result<String> {
        let bytes = self.bytes(path)?;
        self.charge(bytes.len())?;

        text_file::decode(&bytes).with_context(|| path.to_owned())
    }

    /// Counts text that was read or made.
    pub(crate) fn charge(&self, bytes: usize) -> Result<()> {
        let before = self.text_bytes.fetch_add(bytes, Ordering::Relaxed);
        ensure!(before + bytes <= MAX_TEXT_BYTES, "with its includes, the site has too much text");
        Ok(())
    }

    /// Reads every file.
    pub fn into_files(self) -> Result<BTreeMap<String, Vec<u8>>> {
        self.paths().map(|path| Ok((path.to_owned(), self.bytes(path)?.into_owned()))).collect()
    }
}

fn file_within(top: &Path, path: &Path) -> Option<Content> {
    let file = path.canonicalize().ok()?;
    let inner_path = file.strip_prefix(top).ok()?.to_string_lossy();

    (file.is_file() && !paths::is_left_out(&inner_path)).then(|| Content::OnDisk(file.clone()))
}
