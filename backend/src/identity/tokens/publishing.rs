//! Tokens for a site's publishing scripts. They belong to no person, so they go on when someone leaves.

use clap::Args;
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, config::Auth, secret};
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

use super::{
    Grant, Life, Scope, Scopes,
    new::{NewToken, refuse_repeat},
};
use crate::{audit::Actor, database, failure::Failure};

pub const PREFIX: &str = "hpcs_";

#[derive(Args)]
pub struct Arguments {
    /// What to call it, in the list of tokens and as the author of what it saves
    name: String,
    /// How long it lasts [default: auth.token_max_days]
    #[arg(long)]
    days: Option<u32>,
    /// Let it save systems, software and job templates too, besides docs, news and events
    #[arg(long)]
    all_kinds: bool,
}

impl Arguments {
    pub async fn create(&self, db: &AnyPool, settings: &Auth) -> Result<String, Failure> {
        let days = self.days.unwrap_or(settings.token_max_days.get());
        let new = NewToken::new(settings, &self.name, days)?;

        create(db, Actor::Command("publishing-token"), &new, self.all_kinds).await
    }
}

pub struct Token {
    pub id: String,
    pub name: String,
    role: Role,
    pub made_by: String,
    pub life: Life,
}

impl FromRow<'_, AnyRow> for Token {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            role: database::parsed(row, "role")?,
            made_by: row.try_get("made_by")?,
            life: FromRow::from_row(row)?,
        })
    }
}

impl Token {
    pub fn kinds(&self) -> &'static str {
        kinds(self.role)
    }
}

fn kinds(role: Role) -> &'static str {
    if role == Role::Admin { "All content" } else { "Docs, news and events" }
}

/// Returns the secret, which is not stored.
pub async fn create(
    db: &AnyPool,
    actor: Actor<'_>,
    new: &NewToken,
    saves_all_kinds: bool,
) -> Result<String, Failure> {
    let token = format!("{PREFIX}{}", secret::generate());
    let role = if saves_all_kinds { Role::Admin } else { Role::Editor };
    let mut db = db.begin().await?;

    sqlx::query(
        "INSERT INTO publishing_tokens (id, secret_hash, name, role, made_by, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(&new.id)
    .bind(secret::hash(&token))
    .bind(&new.name)
    .bind(role.to_string())
    .bind(actor.name())
    .bind(clock::now().0)
    .bind(new.expires_at.0)
    .execute(&mut *db)
    .await
    .map_err(refuse_repeat)?;

    actor.did(&mut *db, "made the publishing token", &new.name, kinds(role)).await?;
    db.commit().await?;
    Ok(token)
}

pub async fn list(db: &AnyPool) -> sqlx::Result<Vec<Token>> {
    sqlx::query_as("SELECT * FROM publishing_tokens ORDER BY name, created_at").fetch_all(db).await
}

/// Its name, if there was such a token.
pub async fn revoke(db: &AnyPool, by: &Person, id: &str) -> sqlx::Result<Option<String>> {
    let mut db = db.begin().await?;
    let delete = sqlx::query_scalar("DELETE FROM publishing_tokens WHERE id = $1 RETURNING name");
    let mut names: Vec<String> = delete.bind(id.replace('\0', " ")).fetch_all(&mut *db).await?;

    for name in &names {
        Actor::from(by).did(&mut *db, "revoked the publishing token", name, "").await?;
    }
    db.commit().await?;
    Ok(names.pop())
}

pub async fn grant(db: &AnyPool, secret_hash: &str) -> sqlx::Result<Option<Grant>> {
    let query = sqlx::query_as::<_, Token>(
        "SELECT * FROM publishing_tokens WHERE secret_hash = $1 AND expires_at > $2",
    );
    let Some(token) = query.bind(secret_hash).bind(clock::now().0).fetch_optional(db).await? else {
        return Ok(None);
    };

    let update = "UPDATE publishing_tokens SET last_used_at = $1 WHERE secret_hash = $2";
    token.life.note_use(db, update, secret_hash).await;

    // It stands in for a person as the author of revisions, and in the audit log.
    let holder = Person {
        id: format!("token:{}", token.id),
        name: format!("{} (publishing token)", token.name),
        email: None,
        role: token.role,
        unix_name: None,
    };
    let scopes = Scopes::those(|scope| scope == Scope::Content);
    Ok(Some(Grant { holder, scopes, has_lapsed: false }))
}
