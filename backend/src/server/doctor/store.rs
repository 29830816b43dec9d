//! The SQL of the doctor's test of the database.

use sqlx::AnyPool;

/// Makes a table and takes it back, to see whether the database takes writes.
pub async fn try_write(db: &AnyPool) -> sqlx::Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query("CREATE TABLE doctors_trial (id BIGINT)").execute(&mut *transaction).await?;
    transaction.rollback().await
}
