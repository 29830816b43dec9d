//! The `[database]` section.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;

use super::Secret;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct DatabaseSettings {
    url: Option<Secret>,
    url_file: Option<PathBuf>,
    #[serde(skip)]
    dir: PathBuf,
}

pub enum Database {
    Sqlite(PathBuf),
    Postgres(Secret),
}

impl DatabaseSettings {
    pub(super) fn finalize(&mut self, dir: &Path) -> Result<()> {
        self.dir = dir.to_owned();
        self.resolve()?;
        Ok(())
    }

    pub fn resolve(&self) -> Result<Database> {
        let inline = self.url.as_ref();
        let file = self.url_file.as_deref();
        let Some(url) = Secret::inline_or_file("database.url", inline, file, &self.dir)? else {
            return Ok(Database::Sqlite(self.dir.join("portal.db")));
        };

        match url.expose().split_once(':') {
            Some(("sqlite", path)) => {
                let path = path.strip_prefix("//").unwrap_or(path);
                Ok(Database::Sqlite(self.dir.join(path)))
            }
            Some(("postgres" | "postgresql", _)) => Ok(Database::Postgres(url)),
            _ => bail!("database.url: must start with sqlite: or postgres://"),
        }
    }
}
