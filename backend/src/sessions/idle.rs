//! When an idle session is warned, and when it is ended. One that is not linked is never idle.

use hpc_portal_base::clock;
use hpc_portal_shared::timestamp::Timestamp;

use super::{Links, session::Session, store::sessions as store};
use crate::{app::App, failure::Failure};

const WARNING_SECONDS: i64 = 15 * 60;

/// A session that has been idle long enough for its warning.
pub struct Overdue {
    pub idle_since: Timestamp,
    /// How long it gets after the warning.
    pub warning_seconds: i64,
}

pub fn overdue(app: &App, session: &Session) -> Option<Overdue> {
    overdue_if_kept_at(app, &session.id, session.kept_at)
}

/// Whether it is overdue unless its owner has kept it, which only its record tells.
pub fn may_be_overdue(app: &App, session_id: &str) -> bool {
    overdue_if_kept_at(app, session_id, None).is_some()
}

fn overdue_if_kept_at(app: &App, session_id: &str, kept_at: Option<Timestamp>) -> Option<Overdue> {
    let minutes = app.config.sessions.as_ref()?.idle_minutes?;
    let idle_seconds = app.features.get::<Links>().status(session_id)?.idle_seconds?;

    judge(i64::from(minutes.get()) * 60, idle_seconds.into(), kept_at, clock::now())
}

fn judge(
    limit: i64,
    idle_seconds: i64,
    kept_at: Option<Timestamp>,
    now: Timestamp,
) -> Option<Overdue> {
    let warning_seconds = WARNING_SECONDS.min(limit / 2);
    let idle_since = now.plus(-idle_seconds).max(kept_at.unwrap_or_default());

    (now >= idle_since.plus(limit - warning_seconds))
        .then_some(Overdue { idle_since, warning_seconds })
}

/// The end is counted from the warning, so none comes unannounced, even after an outage.
pub fn ends_at(app: &App, session: &Session) -> Option<Timestamp> {
    let Overdue { idle_since, warning_seconds } = overdue(app, session)?;
    let warned_at = session.idle_warned_at.filter(|time| *time > idle_since)?;

    Some(warned_at.plus(warning_seconds))
}

/// Starts the session's idle time anew.
pub async fn keep(app: &App, session: &Session) -> Result<(), Failure> {
    if session.has_ended() {
        return Err(Failure::conflict("This session has ended already."));
    }
    Ok(store::mark_kept(&app.db, &session.id).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warning_is_due_a_quarter_of_an_hour_before_the_limit_unless_it_was_kept() {
        let now = Timestamp(100_000);
        let warning =
            |limit, idle, kept_at| judge(limit, idle, kept_at, now).map(|due| due.warning_seconds);

        assert_eq!([warning(7200, 6299, None), warning(7200, 6300, None)], [None, Some(900)]);
        assert_eq!([warning(60, 29, None), warning(60, 30, None)], [None, Some(30)]);
        assert_eq!(warning(7200, 9000, Some(now.plus(-6299))), None);
    }
}
