//! Saving and deleting templates, without overwriting someone's change unseen.

use hpc_portal_api_types::{
    error::ErrorCode,
    job_templates::{JobTemplate, TemplateOrigin},
    people::{Person, Role},
};
use hpc_portal_base::slugs;

use super::{
    library,
    library::{OWN_PREFIX, version_of},
    shipped::SHIPPED,
    store,
};
use crate::{
    app::App,
    content::{records::Kind, require_publishable, revisions, store::Change},
    failure::Failure,
};

const MAX_OWN_TEMPLATES: i64 = 200;
/// How much of a new template's title goes into its id.
const MAX_TITLE_CHARACTERS_IN_ID: usize = 40;
/// The version of a template that does not exist.
const NO_VERSION: &str = "";

/// Saves the template under this id. If `version` is given, it is that of the template that this
/// one was made from, and empty for a new one.
pub async fn save(
    app: &App,
    person: &Person,
    id: &str,
    template: &JobTemplate,
    version: Option<&str>,
) -> Result<(), Failure> {
    put(app, person, id, Some(template), version).await
}

pub async fn delete(app: &App, person: &Person, id: &str) -> Result<(), Failure> {
    let entry = library::get(app, person, id).await?;
    if entry.origin == TemplateOrigin::Shipped {
        let message = "A template that the portal ships can be replaced, but not deleted.";
        return Err(Failure::new(ErrorCode::NotAllowed, message));
    }

    put(app, person, id, None, None).await
}

/// Saves what the editor sent, and returns its id. `id` is that of the template that was opened, and
/// empty for a new one.
///
/// A new template never takes the id of one that exists. After a conflict, `version` is the present
/// one, so that a second save is a choice to replace it.
pub async fn save_from_editor(
    app: &App,
    person: &Person,
    id: &str,
    version: &mut Option<String>,
    for_everyone: bool,
    template: &JobTemplate,
) -> Result<String, Failure> {
    let existing = library::all(app, person).await?;

    let changes_owner = id.starts_with(OWN_PREFIX) == for_everyone;
    if id.is_empty() || changes_owner {
        let mut taken_ids = Vec::from_iter(revisions::unpublished(&app.db, Kind::Template).await?);
        taken_ids.extend(existing.into_iter().map(|entry| entry.id));

        let prefix = if for_everyone { "" } else { OWN_PREFIX };
        let new_id = unused_id(prefix, &template.title, &taken_ids);
        save(app, person, &new_id, template, Some(NO_VERSION)).await?;
        return Ok(new_id);
    }

    let Err(mut error) = save(app, person, id, template, version.as_deref()).await else {
        return Ok(id.to_owned());
    };
    if error.code == ErrorCode::Conflict {
        let current = existing.iter().find(|entry| entry.id == id);
        *version = Some(current.map_or(NO_VERSION, |entry| &entry.version).to_owned());
        error.message += " Look at it in another tab. Saving again replaces it with yours.";
    }
    Err(error)
}

/// An id that is made from the title, with a number after it if it is taken or reserved.
fn unused_id(prefix: &str, title: &str, taken_ids: &[String]) -> String {
    let short_title: String = title.chars().take(MAX_TITLE_CHARACTERS_IN_ID).collect();
    let stem = format!("{prefix}{}", slugs::slug_of(&short_title));

    let mut id = stem.clone();
    let mut number = 1;
    while matches!(id.as_str(), "" | "new" | OWN_PREFIX) || taken_ids.contains(&id) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}

/// Saves the template, or with `None` takes it away.
async fn put(
    app: &App,
    person: &Person,
    id: &str,
    template: Option<&JobTemplate>,
    version: Option<&str>,
) -> Result<(), Failure> {
    let slug = id.strip_prefix(OWN_PREFIX).unwrap_or(id);
    if !slugs::is_slug(slug) {
        let message = format!("The template's id is wrong: {}.", slugs::SLUG_RULE);
        return Err(Failure::bad_request(message));
    }

    if id.starts_with(OWN_PREFIX) {
        return put_own(app, person, slug, template, version).await;
    }
    if person.role != Role::Admin {
        return Err(Failure::new(
            ErrorCode::NotAllowed,
            "Only an admin can change the centre's templates. Your own have ids that start with “my.”.",
        ));
    }
    put_for_centre(app, person, slug, template, version).await
}

async fn put_own(
    app: &App,
    person: &Person,
    slug: &str,
    template: Option<&JobTemplate>,
    version: Option<&str>,
) -> Result<(), Failure> {
    let mut transaction = app.db.begin().await?;
    store::lock_person(&mut transaction, &person.id).await?;

    let stored = store::body_of(&mut transaction, &person.id, slug).await?;
    let current = stored.as_deref().and_then(version_of_body);
    require_version(version, current)?;

    let others = store::count_others(&mut transaction, &person.id, slug).await?;
    if let Some(template) = template {
        if others >= MAX_OWN_TEMPLATES {
            let message = format!("You can keep {MAX_OWN_TEMPLATES} templates. Delete one first.");
            return Err(Failure::bad_request(message));
        }
        store::save(&mut transaction, &person.id, slug, &body_of(template)?).await?;
    } else {
        store::delete(&mut transaction, &person.id, slug).await?;
    }

    Ok(transaction.commit().await?)
}

async fn put_for_centre(
    app: &App,
    admin: &Person,
    slug: &str,
    template: Option<&JobTemplate>,
    version: Option<&str>,
) -> Result<(), Failure> {
    let mut change = Change::begin(&app.db, admin.into()).await?;

    let history = change.history(Kind::Template, slug).await?;
    let current = match history.iter().find(|revision| revision.is_published()) {
        Some(revision) => version_of_body(&revision.body),
        None => SHIPPED.get(slug).map(version_of),
    };
    require_version(version, current)?;

    if let Some(template) = template {
        require_publishable(Kind::Template, &serde_json::json!(template))?;
        change.save_and_publish(Kind::Template, slug, &body_of(template)?).await?;
    } else {
        change.publish(Kind::Template, slug, None).await?;
    }

    Ok(change.commit().await?)
}

/// Refuses a save that names another version than the current one, which is `None` for a template
/// that is not there.
fn require_version(named: Option<&str>, current: Option<String>) -> Result<(), Failure> {
    let current = current.as_deref().unwrap_or(NO_VERSION);

    if named.is_some_and(|named| named != current) {
        let message = "Nothing was saved: this template was changed after you opened it.";
        return Err(Failure::conflict(message));
    }
    Ok(())
}

fn body_of(template: &JobTemplate) -> Result<String, Failure> {
    serde_json::to_string(template).map_err(|cause| Failure::internal(&cause))
}

fn version_of_body(body: &str) -> Option<String> {
    let template: JobTemplate = serde_json::from_str(body).ok()?;
    Some(version_of(&template))
}
