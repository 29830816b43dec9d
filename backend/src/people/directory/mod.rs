//! Where admins link people to cluster accounts, and disable them.

mod accounts;
pub mod api;
pub mod pages;

use hpc_portal_api_types::people::{Person, Role};
use serde::{Deserialize, Serialize};
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};
use utoipa::{IntoParams, ToSchema};

use crate::{
    app::App, audit::Actor, database, failure::Failure, identity::Viewer, web::paging::Paging,
};

const PER_PAGE: usize = 50;

#[derive(Serialize, ToSchema)]
struct Member {
    #[serde(flatten)]
    person: Person,
    /// `local` for someone made by `login-link`.
    issuer: String,
    subject: String,
    /// Whether an admin set `unix_name`.
    is_mapped: bool,
    is_disabled: bool,
    /// Why the provider gave no groups at their last sign-in, which left them without a staff role.
    groups_fault: Option<String>,
}

impl FromRow<'_, AnyRow> for Member {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            person: crate::identity::people::PersonRow::from_row(row)?.into(),
            issuer: row.try_get("issuer")?,
            subject: row.try_get("subject")?,
            is_mapped: database::flag(row, "is_mapped")?,
            is_disabled: database::flag(row, "is_disabled")?,
            groups_fault: row.try_get("groups_fault")?,
        })
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Filter {
    /// A part of a name, an address or an account.
    #[param(required = false)]
    q: String,
}

async fn matching(
    db: &AnyPool,
    viewer: &Viewer,
    filter: &Filter,
    paging: &mut Paging,
) -> Result<Vec<Member>, Failure> {
    macro_rules! select {
        ($columns:literal, $rest:literal) => {
            concat!("SELECT ", $columns, r" FROM people WHERE LOWER(name || ' ' || COALESCE(email, '') || ' ' || COALESCE(unix_name, '')) LIKE LOWER($1) ESCAPE '\' ", $rest)
        };
    }
    viewer.person.require(Role::Admin)?;
    let pattern = database::containing(&filter.q);
    let total: i64 =
        sqlx::query_scalar(select!("COUNT(*)", "")).bind(&pattern).fetch_one(db).await?;
    paging.count(total as usize, PER_PAGE);
    let query = sqlx::query_as(select!("*", "ORDER BY LOWER(name), id LIMIT $2 OFFSET $3"));
    let query = query.bind(&pattern).bind(PER_PAGE as i64).bind(paging.skipped(PER_PAGE) as i64);
    Ok(query.fetch_all(db).await?)
}

async fn find(db: &AnyPool, id: &str) -> Result<Member, Failure> {
    let found = sqlx::query_as("SELECT * FROM people WHERE id = $1")
        .bind(id.replace('\0', ""))
        .fetch_optional(db)
        .await?;
    found.ok_or_else(|| Failure::not_found("There is no such person."))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PersonChange {
    /// Their cluster account. An empty one lets the provider name it again, at their next sign-in.
    unix_name: Option<String>,
    is_disabled: Option<bool>,
}

/// Any change ends the person's sign-ins, links and tokens. Says whether there was one.
async fn change(
    app: &App,
    admin: &Person,
    id: &str,
    wanted: PersonChange,
) -> Result<bool, Failure> {
    admin.require(Role::Admin)?;
    let Member { person, is_mapped, is_disabled, .. } = find(&app.db, id).await?;
    let account = wanted.unix_name.as_deref().map(str::trim);
    let account = account.filter(|new| {
        if new.is_empty() {
            is_mapped
        } else {
            !is_mapped || person.unix_name.as_deref() != Some(new)
        }
    });
    let disabling = wanted.is_disabled.filter(|new| *new != is_disabled);
    if disabling.is_some() && person.id == admin.id {
        return Err(Failure::invalid("You cannot disable yourself. Ask another admin."));
    } else if account.is_none() && disabling.is_none() {
        return Ok(false);
    }

    if let Some(name) = account.filter(|name| !name.is_empty()) {
        accounts::require_available(app, &person, name).await?;
    } else if account.is_none() && disabling == Some(false) {
        accounts::require_not_given_away(&app.db, &person).await?;
    }

    let mut db = app.db.begin().await?;
    let actor = Actor::from(admin);
    if let Some(name) = account {
        let update = sqlx::query(
            "UPDATE people SET unix_name = NULLIF($1, ''), is_mapped = $2 WHERE id = $3",
        );
        match update
            .bind(name)
            .bind(i64::from(!name.is_empty()))
            .bind(&person.id)
            .execute(&mut *db)
            .await
        {
            Err(sqlx::Error::Database(cause)) if cause.is_unique_violation() => {
                return Err(accounts::taken("Someone else", name));
            }
            updated => _ = updated?,
        }
        let old = person.unix_name.as_deref().unwrap_or("no account");
        let new = if name.is_empty() { "the provider's choice" } else { name };
        actor.did(&mut *db, "mapped", &person.name, &format!("From {old} to {new}")).await?;
    }
    if let Some(disabled) = disabling {
        sqlx::query("UPDATE people SET is_disabled = $1 WHERE id = $2")
            .bind(i64::from(disabled))
            .bind(&person.id)
            .execute(&mut *db)
            .await?;
        actor
            .did(
                &mut *db,
                if disabled { "disabled" } else { "enabled" },
                &person.name,
                person.unix_name.as_deref().unwrap_or_default(),
            )
            .await?;
    }
    for statement in [
        "DELETE FROM logins WHERE person_id = $1",
        "DELETE FROM login_links WHERE person_id = $1",
        "DELETE FROM api_tokens WHERE person_id = $1",
        // For these the portal would go on acting as them.
        "DELETE FROM notice_wishes WHERE person_id = $1",
    ] {
        sqlx::query(statement).bind(&person.id).execute(&mut *db).await?;
    }
    db.commit().await?;
    Ok(true)
}
