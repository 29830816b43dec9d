//! What an import found. It is stored whole or not at all.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use hpc_portal_shared::words;
use serde_json::Value;
use sqlx::AnyPool;

use crate::{
    benchmarks,
    config::Config,
    content::{Kind, Visibility, store::Change},
    media, secret,
};

#[derive(Default)]
pub struct Bundle {
    items: Vec<Incoming>,
    /// A name, who may read it, its bytes, and whether it may replace another of that name.
    uploads: Vec<(String, Visibility, Vec<u8>, bool)>,
    pub(super) redirects: Vec<(Kind, String, String)>,
    pub(super) benchmarks: Vec<benchmarks::import::Incoming>,
    notes: Vec<String>,
}

pub struct Incoming {
    pub kind: Kind,
    pub slug: String,
    pub title: String,
    body: String,
    pub publish: bool,
    /// What did not convert.
    pub notes: Vec<String>,
}

pub struct Report {
    /// Each with whether it was new or changed.
    pub items: Vec<(Incoming, bool)>,
    pub uploads: usize,
    pub notes: Vec<String>,
}

impl Bundle {
    pub(super) fn add(
        &mut self,
        kind: Kind,
        slug: &str,
        record: &Value,
        publish: bool,
        config: &Config,
    ) -> Result<&mut Incoming> {
        kind.check_slug(slug).map_err(|why| anyhow!("rename it: {why}"))?;
        let is_twin = |other: &Incoming| {
            (other.kind, other.slug.as_str(), other.publish) == (kind, slug, publish)
        };
        ensure!(
            !self.items.iter().any(is_twin),
            "something else in this import also becomes {}; rename one",
            kind.url(slug)
        );
        let item = kind.admit(record, &config.limits).map_err(|why| anyhow!(why))?;
        let position = self.items.len();
        self.items.push(Incoming {
            kind,
            slug: slug.to_owned(),
            title: item.title().to_owned(),
            body: item.to_json(),
            publish,
            notes: Vec::new(),
        });
        Ok(&mut self.items[position])
    }

    pub(super) fn add_upload(
        &mut self,
        name: String,
        visibility: Visibility,
        bytes: &[u8],
        may_replace: bool,
    ) -> Result<()> {
        ensure!(
            self.uploads.iter().all(|(other, ..)| *other != name),
            "another file in this import also becomes {name}; rename one"
        );
        self.uploads.push((name, visibility, bytes.to_vec(), may_replace));
        Ok(())
    }

    pub(super) fn note(&mut self, path: &str, note: &str) {
        self.notes.push(format!("{path}: {note}"));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.uploads.is_empty()
    }

    pub async fn store(
        mut self,
        db: &AnyPool,
        author: crate::audit::Actor<'_>,
    ) -> sqlx::Result<Report> {
        let mut change = Change::begin(db, author).await?;
        let mut report = Report { items: Vec::new(), uploads: 0, notes: self.notes };
        // A draft must end up later than what is published.
        self.items.sort_by_key(|item| !item.publish);
        for mut item in self.items {
            let history = change.history(item.kind, &item.slug).await?;
            // A draft that was imported before may have been edited since, and is left alone.
            let is_known = history
                .iter()
                .any(|it| it.body == item.body && (it.is_published() || !item.publish));
            match (is_known, item.publish) {
                (true, _) => {}
                (false, true) => change.save_and_publish(item.kind, &item.slug, &item.body).await?,
                (false, false) => {
                    let is_over_another =
                        history.first().is_some_and(|it| it.title() != item.title);
                    item.notes.extend(is_over_another.then(|| {
                        format!(
                            "It is a new draft of “{}”, which has the same address.",
                            history[0].title()
                        )
                    }));
                    change.save(item.kind, &item.slug, &item.body).await?;
                }
            }
            report.items.push((item, !is_known));
        }
        for (name, visibility, bytes, may_replace) in &self.uploads {
            match media::find(change.connection(), name).await? {
                Some(old)
                    if old.hash == secret::hash(bytes)
                        && (!may_replace || old.visibility() == *visibility) => {}
                Some(_) if !may_replace => report
                    .notes
                    .push(format!("{name}: Another upload has this name, and was kept.")),
                _ => {
                    media::put(&mut change, name, *visibility, bytes).await?;
                    report.uploads += 1;
                }
            }
        }
        for (kind, old, new) in &self.redirects {
            if !change.history(*kind, new).await?.is_empty() {
                change.redirect(*kind, old, new).await?;
            }
        }
        for run in self.benchmarks {
            run.store(change.connection()).await?;
        }
        change.commit().await.map(|()| report)
    }
}

impl Report {
    pub fn summary(&self) -> String {
        let changed = |publish: bool| {
            self.items
                .iter()
                .filter(|(item, is_changed)| *is_changed && item.publish == publish)
                .count()
        };
        format!(
            "Read {}: {} published, {} saved as drafts, {} unchanged. Stored {}.",
            words::count(self.items.len() as u64, "item"),
            changed(true),
            changed(false),
            self.items.len() - changed(true) - changed(false),
            words::count(self.uploads as u64, "upload"),
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (item, _) in &self.items {
            item.notes
                .iter()
                .try_for_each(|note| writeln!(f, "{}: {note}", item.kind.url(&item.slug)))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        f.write_str(&self.summary())
    }
}
