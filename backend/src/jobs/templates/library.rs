//! The templates that one person can choose from: their own, the centre's and the shipped ones.

use hpc_portal_api_types::{
    job_templates::{JobTemplate, TemplateEntry, TemplateOrigin},
    people::{Person, Role},
};
use hpc_portal_base::secret;

use super::{shipped::SHIPPED, store};
use crate::{app::App, database, failure::Failure};

/// What the ids of a person's own templates start with.
pub const OWN_PREFIX: &str = "my.";

/// All the templates that the person can use, by origin and then by title.
pub async fn all(app: &App, person: &Person) -> Result<Vec<TemplateEntry>, Failure> {
    let site = app.published().await?;
    let mut entries = own_entries(app, person).await?;

    for (id, template) in &site.templates {
        entries.push(entry(id.clone(), TemplateOrigin::Centre, template.clone()));
    }
    for (id, template) in SHIPPED.iter() {
        if !site.templates.contains_key(id) {
            entries.push(entry(id.clone(), TemplateOrigin::Shipped, template.clone()));
        }
    }

    entries.sort_by_key(|entry| (entry.origin, entry.template.title.to_lowercase()));
    Ok(entries)
}

async fn own_entries(app: &App, person: &Person) -> sqlx::Result<Vec<TemplateEntry>> {
    let mut entries = Vec::new();

    for (slug, body) in store::all(&app.db, &person.id).await? {
        match serde_json::from_str(&body) {
            Ok(template) => {
                entries.push(entry(format!("{OWN_PREFIX}{slug}"), TemplateOrigin::Own, template));
            }
            Err(cause) => tracing::error!(%cause, slug, "someone's own template cannot be read"),
        }
    }
    Ok(entries)
}

pub async fn get(app: &App, person: &Person, id: &str) -> Result<TemplateEntry, Failure> {
    let entry = all(app, person).await?.into_iter().find(|entry| entry.id == id);
    entry.ok_or_else(|| Failure::not_found(format!("There is no template “{id}”.")))
}

/// The template as it is listed, with its version.
pub fn entry(id: String, origin: TemplateOrigin, template: JobTemplate) -> TemplateEntry {
    TemplateEntry { id, origin, version: version_of(&template), template }
}

/// A digest that changes whenever the template does.
pub fn version_of(template: &JobTemplate) -> String {
    secret::hash(database::to_json(template))
}

pub fn may_change(person: &Person, entry: &TemplateEntry) -> bool {
    entry.origin == TemplateOrigin::Own || person.role == Role::Admin
}
