//! Where templates are kept. A person's own have ids that start with `my.`.

use std::{collections::BTreeMap, sync::LazyLock};

use include_dir::{Dir, include_dir};
use serde::Serialize;
use utoipa::ToSchema;

use super::JobTemplate;
use crate::{
    app::App,
    auth::{Person, Role},
    content::{self, Kind, store::Change},
    web::AppError,
};

pub const OWN: &str = "my.";
const MOST_OWN: usize = 200;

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
    #[serde(flatten)]
    pub template: JobTemplate,
}

impl Entry {
    pub fn is_changeable_by(&self, person: &Person) -> bool {
        self.origin == Origin::Own || person.role == Role::Admin
    }
}

pub async fn all(app: &App, person: &Person) -> Result<Vec<Entry>, AppError> {
    let site = app.published().await?;
    let own: Vec<(String, String)> =
        sqlx::query_as("SELECT slug, body FROM saved_templates WHERE person_id = $1")
            .bind(&person.id)
            .fetch_all(&app.db)
            .await?;
    let mut entries: Vec<Entry> = Vec::new();
    for (slug, body) in own {
        let template = serde_json::from_str(&body).map_err(|cause| AppError::internal(&cause))?;
        entries.push(Entry { id: format!("{OWN}{slug}"), origin: Origin::Own, template });
    }
    let shipped = SHIPPED
        .iter()
        .filter(|(id, _)| !site.templates.contains_key(*id))
        .map(|it| (Origin::Shipped, it));
    let common = site.templates.iter().map(|it| (Origin::Centre, it)).chain(shipped);
    entries.extend(common.map(|(origin, (id, template))| Entry {
        id: id.clone(),
        origin,
        template: template.clone(),
    }));
    entries.sort_by_key(|entry| (entry.origin, entry.template.title.to_lowercase()));
    Ok(entries)
}

pub async fn get(app: &App, person: &Person, id: &str) -> Result<Entry, AppError> {
    let found = all(app, person).await?.into_iter().find(|entry| entry.id == id);
    found.ok_or_else(|| AppError::not_found(format!("There is no template “{id}”.")))
}

/// Saves the template, or with `None` takes it away.
pub async fn put(
    app: &App,
    person: &Person,
    id: &str,
    template: Option<&JobTemplate>,
) -> Result<(), AppError> {
    let slug = id.strip_prefix(OWN).unwrap_or(id);
    if !content::is_slug(slug) {
        return Err(AppError::bad_request(format!(
            "The template's id is wrong: {}.",
            content::SLUG_RULE
        )));
    }
    let body = template
        .map(serde_json::to_string)
        .transpose()
        .map_err(|cause| AppError::internal(&cause))?;
    if slug != id {
        return put_own(app, person, slug, body).await;
    } else if person.role != Role::Admin {
        return Err(AppError::forbidden(
            "not_allowed",
            "Only an admin can change the centre's templates. Your own have ids that start with “my.”.",
        ));
    }
    let mut change = Change::begin(&app.db, person.into()).await?;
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
) -> Result<(), AppError> {
    let others: i64 = sqlx::query_scalar(
        "SELECT COUNT(*) FROM saved_templates WHERE person_id = $1 AND slug <> $2",
    )
    .bind(&person.id)
    .bind(slug)
    .fetch_one(&app.db)
    .await?;
    let query = match body {
        None => sqlx::query("DELETE FROM saved_templates WHERE person_id = $1 AND slug = $2").bind(&person.id).bind(slug),
        Some(_) if others >= MOST_OWN as i64 => {
            return Err(AppError::bad_request(format!("You can keep {MOST_OWN} templates. Delete one first.")));
        }
        Some(body) => sqlx::query("INSERT INTO saved_templates (person_id, slug, body) VALUES ($1, $2, $3) ON CONFLICT (person_id, slug) DO UPDATE SET body = $3")
            .bind(&person.id)
            .bind(slug)
            .bind(body),
    };
    Ok(query.execute(&app.db).await.map(drop)?)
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
