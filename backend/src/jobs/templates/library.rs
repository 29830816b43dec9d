//! Where templates are kept. A person's own have ids that start with `my.`.

use std::{collections::BTreeMap, sync::LazyLock};

use hpc_portal_api_types::{
    error::ErrorCode,
    job_templates::JobTemplate,
    people::{Person, Role},
};
use hpc_portal_base::{secret, slugs};
use include_dir::{Dir, include_dir};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    app::App,
    content::{records::Kind, require_publishable, store::Change},
    database,
    failure::Failure,
};

pub const OWN: &str = "my.";
const MAX_OWN: usize = 200;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/job-templates");
static SHIPPED: LazyLock<BTreeMap<String, JobTemplate>> = LazyLock::new(|| {
    let read = |file: &include_dir::File| {
        Some((
            file.path().file_stem()?.to_str()?.to_owned(),
            toml::from_slice(file.contents()).ok()?,
        ))
    };
    FILES.files().filter_map(read).collect()
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TemplateOrigin)]
pub enum Origin {
    Own,
    /// It takes the place of a shipped template that has the same id.
    Centre,
    Shipped,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = TemplateEntry)]
pub struct Entry {
    pub id: String,
    pub origin: Origin,
    /// A save that names it is refused if the template has changed since.
    pub version: String,
    #[serde(flatten)]
    pub template: JobTemplate,
}

fn version_of(template: &JobTemplate) -> String {
    secret::hash(database::to_json(template))
}

/// Empty for a template that is not there.
fn version_of_stored(body: Option<&str>) -> String {
    let template = body.and_then(|body| serde_json::from_str::<JobTemplate>(body).ok());
    template.as_ref().map(version_of).unwrap_or_default()
}

fn overtaken() -> Failure {
    Failure::conflict("Nothing was saved: this template was changed after you opened it.")
}

impl Entry {
    pub fn new(id: String, origin: Origin, template: JobTemplate) -> Self {
        Self { id, origin, version: version_of(&template), template }
    }

    pub fn is_changeable_by(&self, person: &Person) -> bool {
        self.origin == Origin::Own || person.role == Role::Admin
    }
}

pub async fn all(app: &App, person: &Person) -> Result<Vec<Entry>, Failure> {
    let site = app.published().await?;
    let own: Vec<(String, String)> =
        sqlx::query_as("SELECT slug, body FROM saved_templates WHERE person_id = $1")
            .bind(&person.id)
            .fetch_all(&app.db)
            .await?;
    let mut entries: Vec<Entry> = Vec::new();
    for (slug, body) in own {
        match serde_json::from_str(&body) {
            Ok(template) => entries.push(Entry::new(format!("{OWN}{slug}"), Origin::Own, template)),
            Err(cause) => tracing::error!(%cause, slug, "someone's own template cannot be read"),
        }
    }
    let shipped = SHIPPED
        .iter()
        .filter(|(id, _)| !site.templates.contains_key(*id))
        .map(|it| (Origin::Shipped, it));
    let common = site.templates.iter().map(|it| (Origin::Centre, it)).chain(shipped);
    entries.extend(
        common.map(|(origin, (id, template))| Entry::new(id.clone(), origin, template.clone())),
    );
    entries.sort_by_key(|entry| (entry.origin, entry.template.title.to_lowercase()));
    Ok(entries)
}

pub async fn get(app: &App, person: &Person, id: &str) -> Result<Entry, Failure> {
    let found = all(app, person).await?.into_iter().find(|entry| entry.id == id);
    found.ok_or_else(|| Failure::not_found(format!("There is no template “{id}”.")))
}

/// Saves the template, or with `None` takes it away. `version` is that of the template that it was
/// made from, and empty for a new one.
pub async fn put(
    app: &App,
    person: &Person,
    id: &str,
    template: Option<&JobTemplate>,
    version: Option<&str>,
) -> Result<(), Failure> {
    let slug = id.strip_prefix(OWN).unwrap_or(id);
    if !slugs::is_slug(slug) {
        return Err(Failure::bad_request(format!(
            "The template's id is wrong: {}.",
            slugs::SLUG_RULE
        )));
    }
    let body = template
        .map(serde_json::to_string)
        .transpose()
        .map_err(|cause| Failure::internal(&cause))?;
    if slug != id {
        return put_own(app, person, slug, body, version).await;
    } else if person.role != Role::Admin {
        return Err(Failure::new(
            ErrorCode::NotAllowed,
            "Only an admin can change the centre's templates. Your own have ids that start with “my.”.",
        ));
    }
    let mut change = Change::begin(&app.db, person.into()).await?;
    let history = change.history(Kind::Template, slug).await?;
    let published = history.iter().find(|revision| revision.is_published());
    let current = match published {
        Some(revision) => version_of_stored(Some(&revision.body)),
        None => SHIPPED.get(slug).map(version_of).unwrap_or_default(),
    };
    if version.is_some_and(|version| version != current) {
        return Err(overtaken());
    }

    if let Some(template) = template {
        require_publishable(Kind::Template, &serde_json::json!(template))?;
    }
    match body {
        Some(body) => change.save_and_publish(Kind::Template, slug, &body).await?,
        None => change.publish(Kind::Template, slug, None).await?,
    };
    Ok(change.commit().await?)
}

async fn put_own(
    app: &App,
    person: &Person,
    slug: &str,
    body: Option<String>,
    version: Option<&str>,
) -> Result<(), Failure> {
    // Writing first takes a lock, so that one person's saves go one at a time on all replicas.
    let mut transaction = app.db.begin().await?;
    let lock = sqlx::query("UPDATE people SET name = name WHERE id = $1").bind(&person.id);
    lock.execute(&mut *transaction).await?;

    let stored: Option<String> =
        sqlx::query_scalar("SELECT body FROM saved_templates WHERE person_id = $1 AND slug = $2")
            .bind(&person.id)
            .bind(slug)
            .fetch_optional(&mut *transaction)
            .await?;
    if version.is_some_and(|version| version != version_of_stored(stored.as_deref())) {
        return Err(overtaken());
    }

    let others: i64 = sqlx::query_scalar(
        "SELECT COUNT(*) FROM saved_templates WHERE person_id = $1 AND slug <> $2",
    )
    .bind(&person.id)
    .bind(slug)
    .fetch_one(&mut *transaction)
    .await?;
    let query = match body {
        None => sqlx::query("DELETE FROM saved_templates WHERE person_id = $1 AND slug = $2").bind(&person.id).bind(slug),
        Some(_) if others >= MAX_OWN as i64 => {
            return Err(Failure::bad_request(format!("You can keep {MAX_OWN} templates. Delete one first.")));
        }
        Some(body) => sqlx::query("INSERT INTO saved_templates (person_id, slug, body) VALUES ($1, $2, $3) ON CONFLICT (person_id, slug) DO UPDATE SET body = $3")
            .bind(&person.id)
            .bind(slug)
            .bind(body),
    };
    query.execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_template_gives_a_clean_script() {
        assert_eq!(SHIPPED.len(), FILES.files().count());
        for (id, template) in SHIPPED.iter() {
            assert_eq!(template.validate(), Ok(()), "{id}");
            let script = template.fill(&BTreeMap::new()).unwrap();
            assert_eq!(hpc_portal_shared::sbatch::read(&script).problems, [], "{id}");
        }
    }
}
