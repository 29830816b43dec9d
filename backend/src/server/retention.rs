//! Deleting what is older than `[retention]` allows.

use std::{num::NonZeroU32, time::Duration};

use hpc_portal_base::{clock, clock::DAY};

use crate::app::App;

const PAUSE: Duration = Duration::from_secs(3600);

pub async fn run(app: App) {
    loop {
        if let Err(cause) = sweep(&app).await {
            tracing::warn!(%cause, "cannot delete old records");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn sweep(app: &App) -> sqlx::Result<()> {
    let kept = &app.config.retention;
    let rules: [(&'static str, NonZeroU32); 8] = [
        ("DELETE FROM audit WHERE microseconds < $1 * 1000000", kept.audit_days),
        ("DELETE FROM submissions WHERE created_at < $1", kept.submission_days),
        ("DELETE FROM job_causes WHERE found_at < $1", kept.submission_days),
        ("DELETE FROM log_marks WHERE seen_at < $1", kept.submission_days),
        ("DELETE FROM notices WHERE created_at < $1", kept.notice_days),
        ("DELETE FROM health_findings WHERE cleared_at < $1", kept.finding_days),
        ("DELETE FROM health_acknowledgements WHERE ends_at < $1", kept.finding_days),
        ("DELETE FROM quota_history WHERE day < $1 / 86400", kept.quota_days),
    ];
    for (statement, days) in rules {
        sqlx::query(statement)
            .bind(clock::now().0 - i64::from(days.get()) * DAY)
            .execute(&app.db)
            .await?;
    }
    Ok(())
}
