//! The Slurm releases that Debian packages, and their unpacked root trees.

use std::{
    env, fmt,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    str::FromStr,
};

use anyhow::{Context, Result, bail};

/// Raise this when `fetch.sh` changes what a tree holds. `scripts/lib/setup.sh` reads it too.
const TREE_REVISION: &str = include_str!("../tree-revision").trim_ascii();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    V22_05,
    V24_11,
}

impl Release {
    fn debian_suite(self) -> &'static str {
        match self {
            Self::V22_05 => "bookworm",
            Self::V24_11 => "trixie",
        }
    }

    /// The number at the start of the files in which this release saves its state.
    pub(crate) fn protocol_version(self) -> u16 {
        match self {
            Self::V22_05 => 38 << 8,
            Self::V24_11 => 42 << 8,
        }
    }

    /// The sandbox's SPANK plugin, as this release loads it.
    pub(crate) fn plugin(self) -> &'static [u8] {
        match self {
            Self::V22_05 => include_bytes!(concat!(env!("OUT_DIR"), "/say_hello-22.05.so")),
            Self::V24_11 => include_bytes!(concat!(env!("OUT_DIR"), "/say_hello-24.11.so")),
        }
    }

    fn tree_dir(self) -> Result<PathBuf> {
        Ok(cache_dir()?.join(format!("slurm-{self}-r{TREE_REVISION}")))
    }

    pub fn is_fetched(self) -> bool {
        self.tree_dir().is_ok_and(|tree| tree.is_dir())
    }

    /// The root tree of this release, downloaded on first use.
    pub(crate) fn fetch(self) -> Result<PathBuf> {
        let cache = cache_dir()?;
        let tree = self.tree_dir()?;
        if tree.is_dir() {
            return Ok(tree);
        }

        fs::create_dir_all(&cache).with_context(|| {
            format!("cannot create {}; set HPC_PORTAL_CACHE to a writable folder", cache.display())
        })?;
        let lock = File::create(cache.join(format!("slurm-{self}.lock")))?;
        lock.lock()?;

        if !tree.is_dir() {
            self.download(&tree, lock)?;
        }
        Ok(tree)
    }

    fn download(self, tree: &Path, lock: File) -> Result<()> {
        let output = Command::new("bash")
            .args(["-c", include_str!("../fetch.sh"), "fetch.sh", self.debian_suite()])
            .arg(tree)
            // Sharing the lock keeps it held if we are killed and the download goes on.
            .stdin(lock)
            .output()
            .context("cannot run bash")?;

        if !output.status.success() {
            bail!("{}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(())
    }
}

fn cache_dir() -> Result<PathBuf> {
    let dir = path_from_env("HPC_PORTAL_CACHE")
        .or_else(|| Some(path_from_env("XDG_CACHE_HOME")?.join("hpc-portal")))
        .or_else(|| Some(path_from_env("HOME")?.join(".cache/hpc-portal")))
        .context("set HPC_PORTAL_CACHE to a folder for Slurm's packages")?;
    Ok(std::path::absolute(dir)?)
}

/// The path in an environment variable. An empty variable counts as not set.
fn path_from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V22_05 => "22.05",
            Self::V24_11 => "24.11",
        })
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::V22_05, Self::V24_11]
            .into_iter()
            .find(|release| release.to_string() == text)
            .ok_or_else(|| "choose 22.05 or 24.11".to_owned())
    }
}
