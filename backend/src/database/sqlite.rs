//! Making and opening an SQLite file, and noticing when another file takes its place.

use std::{
    fs::{self, OpenOptions},
    future,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use sqlx::{AnyPool, any::AnyPoolOptions};
use url::Url;

/// Each connection is a thread with a cache of its own, and only one can write at a time.
const MAX_CONNECTIONS: u32 = 7;

/// Makes an empty file that only its owner can read, unless there is one.
pub fn create(path: &Path) -> Result<()> {
    if path.exists() {
        return Ok(());
    }

    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .with_context(|| cannot_open(path))?;
    Ok(())
}

pub async fn connect(options: AnyPoolOptions, path: &Path) -> Result<AnyPool> {
    let file_url = Url::from_file_path(path).map_err(|()| anyhow!(cannot_open(path)))?;
    let database_url = format!("sqlite://{}", file_url.path());
    let file = WatchedFile::new(path);

    options
        .max_connections(MAX_CONNECTIONS)
        .test_before_acquire(false)
        .before_acquire(move |_, connection| {
            let is_usable = file.is_unchanged_for(connection.age);
            Box::pin(future::ready(Ok(is_usable)))
        })
        .connect(&database_url)
        .await
        .with_context(|| cannot_open(path))
}

fn cannot_open(path: &Path) -> String {
    format!("database.url: cannot open {}", path.display())
}

/// The database's file. It is watched because a connection would go on taking writes into a file
/// that has been deleted or replaced.
struct WatchedFile {
    path: PathBuf,
    identity: Mutex<FileIdentity>,
}

/// Which file is at the path, and since when.
struct FileIdentity {
    inode: Option<u64>,
    since: Instant,
}

impl WatchedFile {
    fn new(path: &Path) -> Self {
        let identity = FileIdentity { inode: read_inode(path), since: Instant::now() };
        Self { path: path.to_owned(), identity: Mutex::new(identity) }
    }

    fn is_unchanged_for(&self, age: Duration) -> bool {
        let inode = read_inode(&self.path);

        let mut identity = self.identity.lock().unwrap_or_else(PoisonError::into_inner);
        if identity.inode != inode {
            *identity = FileIdentity { inode, since: Instant::now() };
        }
        age <= identity.since.elapsed()
    }
}

fn read_inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.ino())
}
