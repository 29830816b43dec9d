//! The table of members, and the people who are told of a project's changes.

use hpc_portal_api_types::projects::{MemberRole, MemberState};
use hpc_portal_shared::names::{ProjectName, UserName};
use sqlx::{AnyConnection, AnyPool, FromRow, Row, any::AnyRow};

use crate::database::{self, SharedReads, to_word, without_nul};

#[derive(Clone)]
pub struct Member {
    pub project: ProjectName,
    pub user: UserName,
    pub role: MemberRole,
    pub state: MemberState,
    /// Set from leaving until Slurm has followed, even if they come back meanwhile.
    pub has_left: bool,
}

impl FromRow<'_, AnyRow> for Member {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            project: database::text(row, "project")?,
            user: database::text(row, "user_name")?,
            role: database::word(row, "role")?,
            state: database::word(row, "state")?,
            has_left: database::flag(row, "has_left")?,
        })
    }
}

/// The lead first, then the managers, and then by name.
pub async fn of_project(
    db: &mut AnyConnection,
    project: &ProjectName,
) -> sqlx::Result<Vec<Member>> {
    let query =
        sqlx::query_as("SELECT * FROM project_members WHERE project = $1 ORDER BY role, user_name");
    query.bind(project.as_str()).fetch_all(db).await
}

/// The projects that the user is in, or is invited to.
pub async fn of_user(reads: &SharedReads, user: &UserName) -> sqlx::Result<Vec<Member>> {
    let statement = "WITH wanted (reader, name) AS ($READS)
         SELECT project_members.*, reader FROM wanted CROSS JOIN project_members
         WHERE user_name = name AND state <> 'leaving' ORDER BY project";

    reads.fetch_all(statement, vec![user.as_str().into()]).await
}

/// The projects that the user has left, while Slurm may still have them there.
pub async fn projects_left(db: &AnyPool, user: &UserName) -> sqlx::Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT project FROM project_members WHERE user_name = $1 AND state = 'leaving'",
    );
    query.bind(user.as_str()).fetch_all(db).await
}

pub async fn save(db: &mut AnyConnection, member: &Member) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO project_members (project, user_name, role, state, has_left) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (project, user_name) DO UPDATE SET role = $3, state = $4, has_left = $5",
    )
    .bind(member.project.as_str())
    .bind(member.user.as_str())
    .bind(to_word(&member.role))
    .bind(to_word(&member.state))
    .bind(i64::from(member.has_left))
    .execute(db)
    .await?;
    Ok(())
}

pub async fn delete(db: &mut AnyConnection, member: &Member) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM project_members WHERE project = $1 AND user_name = $2");
    query.bind(member.project.as_str()).bind(member.user.as_str()).execute(db).await?;
    Ok(())
}

/// For when Slurm has followed on each of the project's systems.
pub async fn forget_leavers(db: &mut AnyConnection, project: &ProjectName) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM project_members WHERE project = $1 AND state = 'leaving'",
        "UPDATE project_members SET has_left = 0 WHERE project = $1",
    ] {
        sqlx::query(statement).bind(project.as_str()).execute(&mut *db).await?;
    }
    Ok(())
}

/// The id and the name of each person who has this account, and is not disabled.
pub async fn people_with(
    db: &mut AnyConnection,
    user: &UserName,
) -> sqlx::Result<Vec<(String, String)>> {
    // The two halves can each use an index.
    let query = sqlx::query_as(
        "SELECT id, name FROM people WHERE unix_name = $1 AND issuer <> 'local' AND is_disabled = 0
         UNION ALL SELECT id, name FROM people WHERE issuer = 'local' AND unix_name = $1 AND is_disabled = 0",
    );
    query.bind(without_nul(user)).fetch_all(db).await
}

/// The ids of the admins, and perhaps of the reviewers too.
pub async fn staff(db: &mut AnyConnection, with_reviewers: bool) -> sqlx::Result<Vec<String>> {
    let query = sqlx::query(
        "SELECT id FROM people WHERE (role = 'admin' OR is_reviewer * $1 = 1) AND is_disabled = 0",
    );
    let rows = query.bind(i64::from(with_reviewers)).fetch_all(db).await?;

    rows.iter().map(|row| row.try_get("id")).collect()
}
