//! People's own templates, each stored as JSON under a slug.

use sqlx::{AnyConnection, AnyPool};

/// The slug and the body of each of the person's templates.
pub async fn all(db: &AnyPool, person_id: &str) -> sqlx::Result<Vec<(String, String)>> {
    sqlx::query_as("SELECT slug, body FROM saved_templates WHERE person_id = $1")
        .bind(person_id)
        .fetch_all(db)
        .await
}

/// Takes a lock by writing, so that one person's saves go one at a time on all replicas.
pub async fn lock_person(db: &mut AnyConnection, person_id: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE people SET name = name WHERE id = $1").bind(person_id).execute(db).await?;

    Ok(())
}

pub async fn body_of(
    db: &mut AnyConnection,
    person_id: &str,
    slug: &str,
) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT body FROM saved_templates WHERE person_id = $1 AND slug = $2")
        .bind(person_id)
        .bind(slug)
        .fetch_optional(db)
        .await
}

/// How many templates the person has besides the one of this slug.
pub async fn count_others(
    db: &mut AnyConnection,
    person_id: &str,
    slug: &str,
) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT COUNT(*) FROM saved_templates WHERE person_id = $1 AND slug <> $2")
        .bind(person_id)
        .bind(slug)
        .fetch_one(db)
        .await
}

pub async fn save(
    db: &mut AnyConnection,
    person_id: &str,
    slug: &str,
    body: &str,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO saved_templates (person_id, slug, body) VALUES ($1, $2, $3)
         ON CONFLICT (person_id, slug) DO UPDATE SET body = $3",
    )
    .bind(person_id)
    .bind(slug)
    .bind(body)
    .execute(db)
    .await?;

    Ok(())
}

pub async fn delete(db: &mut AnyConnection, person_id: &str, slug: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM saved_templates WHERE person_id = $1 AND slug = $2")
        .bind(person_id)
        .bind(slug)
        .execute(db)
        .await?;

    Ok(())
}
