//! People's own tokens.

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, clock::DAY, config::Auth, secret};
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

use super::{
    Grant, Life, Scopes,
    new::{NewToken, refuse_repeat},
};
use crate::{audit::Actor, failure::Failure, identity::people::PersonRow};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT people.id, people.name, email, role, unix_name, signed_in_at,
                 api_tokens.id AS token_id, api_tokens.name AS token_name, scopes,
                 api_tokens.created_at, expires_at, last_used_at
             FROM api_tokens JOIN people ON people.id = person_id ",
            $rest
        )
    };
}

pub struct Token {
    pub id: String,
    pub name: String,
    pub holder: Person,
    pub life: Life,
    scopes: Option<String>,
    created_at: i64,
    signed_in_at: i64,
}

impl FromRow<'_, AnyRow> for Token {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("token_id")?,
            name: row.try_get("token_name")?,
            holder: PersonRow::from_row(row)?.into(),
            life: Life::from_row(row)?,
            scopes: row.try_get("scopes")?,
            created_at: row.try_get("created_at")?,
            signed_in_at: row.try_get("signed_in_at")?,
        })
    }
}

impl Token {
    /// Made by release 0.1.0. It has every scope, and its staff rights do not lapse.
    pub fn is_unlimited(&self) -> bool {
        self.scopes.is_none()
    }

    pub fn scopes(&self) -> Scopes {
        self.scopes.as_deref().map_or_else(Scopes::all, Scopes::parse)
    }

    pub fn has_lapsed(&self, settings: &Auth) -> bool {
        // Making a token takes a sign-in too.
        let confirmed = Timestamp(self.signed_in_at.max(self.created_at));
        let end = confirmed.plus(i64::from(settings.token_staff_days.get()) * DAY);

        !self.is_unlimited() && end <= clock::now()
    }
}

/// Returns the secret, which is not stored. Its prefix lets secret scanners find a leaked one.
pub async fn create(
    db: &AnyPool,
    person: &Person,
    new: &NewToken,
    scopes: &Scopes,
) -> Result<String, Failure> {
    let token = format!("hpcp_{}", secret::generate());
    let mut db = db.begin().await?;

    sqlx::query(
        "INSERT INTO api_tokens (id, secret_hash, person_id, name, scopes, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(&new.id)
    .bind(secret::hash(&token))
    .bind(&person.id)
    .bind(&new.name)
    .bind(scopes.to_string())
    .bind(clock::now().0)
    .bind(new.expires_at.0)
    .execute(&mut *db)
    .await
    .map_err(refuse_repeat)?;

    if person.role > Role::User {
        let detail = format!("Scopes: {scopes}");
        Actor::from(person).did(&mut *db, "made the token", &new.name, &detail).await?;
    }
    db.commit().await?;
    Ok(token)
}

pub async fn list(db: &AnyPool, person: &Person) -> sqlx::Result<Vec<Token>> {
    let query = select!("WHERE person_id = $1 ORDER BY api_tokens.created_at DESC, token_id");
    sqlx::query_as(query).bind(&person.id).fetch_all(db).await
}

/// The unexpired tokens that can use an editor's or an admin's rights.
pub async fn of_staff(db: &AnyPool) -> sqlx::Result<Vec<Token>> {
    let query = select!("WHERE role <> 'user' AND expires_at > $1 ORDER BY people.name, token_id");
    let mut tokens: Vec<Token> = sqlx::query_as(query).bind(clock::now().0).fetch_all(db).await?;

    tokens.retain(|token| token.scopes().are_for_staff());
    Ok(tokens)
}

/// The tokens of release 0.1.0 that have staff rights. Only an admin is shown any.
pub async fn to_review(db: &AnyPool, reader: &Person) -> sqlx::Result<Vec<Token>> {
    if reader.role < Role::Admin {
        return Ok(Vec::new());
    }

    Ok(of_staff(db).await?.into_iter().filter(Token::is_unlimited).collect())
}

pub async fn by_id(db: &AnyPool, id: &str) -> sqlx::Result<Option<Token>> {
    let query = sqlx::query_as(select!("WHERE api_tokens.id = $1"));
    // PostgreSQL takes no NUL.
    query.bind(id.replace('\0', " ")).fetch_optional(db).await
}

pub async fn revoke(db: &AnyPool, by: &Person, token: &Token) -> sqlx::Result<()> {
    let mut db = db.begin().await?;
    let delete = sqlx::query("DELETE FROM api_tokens WHERE id = $1").bind(&token.id);
    let deleted = delete.execute(&mut *db).await?.rows_affected();

    if deleted > 0 && by.role > Role::User {
        let detail = format!("Of {}", token.holder.name);
        Actor::from(by).did(&mut *db, "revoked the token", &token.name, &detail).await?;
    }
    db.commit().await
}

pub async fn grant(
    db: &AnyPool,
    settings: &Auth,
    secret_hash: &str,
) -> sqlx::Result<Option<Grant>> {
    let query = sqlx::query_as::<_, Token>(select!(
        "WHERE secret_hash = CAST($1 AS TEXT) AND expires_at > CAST($2 AS BIGINT) AND is_disabled = 0"
    ));
    let Some(token) = query.bind(secret_hash).bind(clock::now().0).fetch_optional(db).await? else {
        return Ok(None);
    };

    let update = "UPDATE api_tokens SET last_used_at = $1 WHERE secret_hash = $2";
    token.life.note_use(db, update, secret_hash).await;

    let scopes = token.scopes();
    let has_lapsed = token.has_lapsed(settings);
    Ok(Some(Grant { holder: token.holder, scopes, has_lapsed }))
}
