use std::{
    fs,
    fs::OpenOptions,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use sqlx::{AnyPool, any::AnyPoolOptions};
use url::Url;

fn failure(path: &Path) -> String {
    format!("database.url: cannot open {}", path.display())
}

pub fn create(path: &Path) -> Result<()> {
    if !path.exists() {
        OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
            .with_context(|| failure(path))?;
    }
    Ok(())
}

pub async fn connect(options: AnyPoolOptions, path: &Path) -> Result<AnyPool> {
    let address = Url::from_file_path(path).map_err(|()| anyhow!(failure(path)))?;
    let file = Watched { path: path.to_owned(), seen: Mutex::new((inode(path), Instant::now())) };
    // Each connection is a thread with a cache of its own, and only one can write at a time.
    let options = options.max_connections(7).test_before_acquire(false).before_acquire(
        move |_, connection| {
            Box::pin(std::future::ready(Ok(file.is_unchanged_for(connection.age))))
        },
    );
    options.connect(&format!("sqlite://{}", address.path())).await.with_context(|| failure(path))
}

/// A connection would go on taking writes into a file that has been deleted or replaced.
struct Watched {
    path: PathBuf,
    /// Which file is at the path, and since when.
    seen: Mutex<(Option<u64>, Instant)>,
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|it| it.ino())
}

impl Watched {
    fn is_unchanged_for(&self, age: Duration) -> bool {
        let now = inode(&self.path);
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.0 != now {
            *seen = (now, Instant::now());
        }
        age <= seen.1.elapsed()
    }
}
