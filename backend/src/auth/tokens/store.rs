use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{AnyPool, FromRow};

use crate::{
    auth::Person,
    clock::{self, DAY},
    secret,
};

#[derive(FromRow)]
pub struct Token {
    pub id: String,
    pub name: String,
    expires_at: i64,
    last_used_at: Option<i64>,
}

impl Token {
    pub fn expires_at(&self) -> Timestamp {
        Timestamp(self.expires_at)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at() <= clock::now()
    }

    pub fn last_used_at(&self) -> Option<Timestamp> {
        self.last_used_at.map(Timestamp)
    }
}

/// Returns the secret, which is not stored. Its prefix lets secret scanners find a leaked one.
pub async fn create(db: &AnyPool, person: &Person, name: &str, days: u32) -> sqlx::Result<String> {
    let (now, token) = (clock::now(), format!("hpcp_{}", secret::generate()));
    sqlx::query("INSERT INTO api_tokens (id, secret_hash, person_id, name, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(secret::id())
        .bind(secret::hash(&token))
        .bind(&person.id)
        .bind(name)
        .bind(now.0)
        .bind(now.plus(i64::from(days) * DAY).0)
        .execute(db)
        .await?;
    Ok(token)
}

pub async fn list(db: &AnyPool, person: &Person) -> sqlx::Result<Vec<Token>> {
    sqlx::query_as("SELECT * FROM api_tokens WHERE person_id = $1 ORDER BY created_at DESC, id")
        .bind(&person.id)
        .fetch_all(db)
        .await
}

/// Whether the person had such a token.
pub async fn revoke(db: &AnyPool, person: &Person, id: &str) -> sqlx::Result<bool> {
    let deleted = sqlx::query("DELETE FROM api_tokens WHERE person_id = $1 AND id = $2")
        .bind(&person.id)
        .bind(id)
        .execute(db)
        .await?;
    Ok(deleted.rows_affected() > 0)
}

#[derive(FromRow)]
struct Use {
    #[sqlx(flatten)]
    person: Person,
    last_used_at: Option<i64>,
}

pub async fn holder(db: &AnyPool, secret_hash: &str) -> sqlx::Result<Option<Person>> {
    let now = clock::now().0;
    let found: Option<Use> = sqlx::query_as(
        "SELECT people.*, last_used_at FROM api_tokens JOIN people ON people.id = person_id
         WHERE secret_hash = CAST($1 AS TEXT) AND expires_at > CAST($2 AS BIGINT) AND is_disabled = 0",
    )
    .bind(secret_hash)
    .bind(now)
    .fetch_optional(db)
    .await?;
    // At most one write a minute, however busy the token is.
    if found.as_ref().is_some_and(|found| found.last_used_at.is_none_or(|last| last < now - 60)) {
        sqlx::query("UPDATE api_tokens SET last_used_at = $1 WHERE secret_hash = $2")
            .bind(now)
            .bind(secret_hash)
            .execute(db)
            .await
            // A full disk must not stop reading.
            .ok();
    }
    Ok(found.map(|found| found.person))
}
