//! The task that reads a system's accounting into the ledger: today again and again, and the past bit by bit.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::clock::{self, HOUR};
use hpc_portal_cluster::{Cluster, REST_PER_WORK};
use hpc_portal_registrar::Registrar;
use hpc_portal_shared::{job::Run, timestamp::Timestamp};
use jiff::Span;

use super::{
    store::{self, Reach, Status},
    sums,
};
use crate::{
    app::App,
    failure::Failure,
    usage::{
        past_days::{MAX_DAYS_PER_READ, MAX_RUNS_PER_READ},
        query::Day,
    },
};

const TICK: Duration = Duration::from_secs(1);
/// How many whole months before this one are counted.
const PAST_MONTHS: i32 = 12;
/// A day is read again until it has been over this long, since accounting can hear of a job late.
const SETTLING_SECONDS: i64 = 6 * HOUR;
const TURN: Duration = Duration::from_secs(5);
/// Other replicas wait this long for a turn to end. Counting twice does no harm.
const LEASE_SECONDS: i64 = 300;
const RETRY_SECONDS: u32 = 30;

pub async fn run(app: App, cluster: Arc<Cluster>) {
    let mut counter = Counter { app, cluster, days_per_read: 2 };

    loop {
        if let Err(cause) = counter.take_turn_if_due().boxed().await {
            tracing::warn!(%cause, "cannot count usage");
        }
        tokio::time::sleep(TICK).await;
    }
}

struct Counter {
    app: App,
    cluster: Arc<Cluster>,
    days_per_read: usize,
}

impl Counter {
    async fn take_turn_if_due(&mut self) -> sqlx::Result<()> {
        let db = &self.app.db.clone();
        let system = &self.cluster.system.clone();
        let interval = self.app.config.projects.count_seconds.get();

        let Some(status) = store::status(db, system).await? else { return Ok(()) };
        let leased_until = clock::now().plus(LEASE_SECONDS.min(12 * i64::from(interval)));
        if status.due_at > clock::now()
            || !store::reschedule(db, system, status.due_at, leased_until).await?
        {
            return Ok(());
        }

        let began = Instant::now();
        let least_pause = match self.count(&status).await {
            Ok(true) => interval,
            Ok(false) => 0,
            Err(failure) => {
                store::set_fault(db, system, &failure.message).await?;
                interval.min(RETRY_SECONDS)
            }
        };

        let pause = (began.elapsed() * REST_PER_WORK).as_secs().max(least_pause.into());
        store::reschedule(db, system, leased_until, clock::now().plus(pause.cast_signed())).await?;
        Ok(())
    }

    /// Returns whether all days are counted.
    async fn count(&mut self, status: &Status) -> Result<bool, Failure> {
        self.cluster.require_accounting()?;

        let reach = self.reach(status.reach).await;
        if reach != status.reach {
            store::change_reach(&self.app.db, &self.cluster.system, reach).await?;
        }

        let began = Instant::now();
        let now = clock::now();
        let mut missing =
            if reach == Reach::None { Vec::new() } else { self.missing_days().await? };

        while let Some(days) = take_last_span(&mut missing, self.days_per_read) {
            let runs = self.read(reach, &days).await?;
            self.save(&runs, &days, now).await?;

            // A quiet holiday must not lead to a read of a whole busy month.
            let days_that_fit = days.len() * MAX_RUNS_PER_READ / runs.len().max(1);
            self.days_per_read =
                days_that_fit.clamp(1, MAX_DAYS_PER_READ.min(4 * self.days_per_read));

            if began.elapsed() > TURN && is_settled(&days[0], now) {
                break;
            }
        }

        store::set_counted(&self.app.db, &self.cluster.system, now).await?;
        Ok(missing.is_empty())
    }

    /// Whether jobs are private can be told only while there is one. Until then the last answer holds.
    async fn reach(&self, last: Reach) -> Reach {
        let is_private = match self.cluster.keeps_accounting_private().await {
            Some(is_private) => is_private,
            None => last != Reach::All || self.cluster.keeps_jobs_private(),
        };

        match (is_private, Registrar::of(&self.app.config, &self.cluster.system)) {
            (false, _) => Reach::All,
            (true, Some(_)) => Reach::Granted,
            (true, None) => Reach::None,
        }
    }

    async fn missing_days(&self) -> sqlx::Result<Vec<Day>> {
        let zone = &self.app.config.site.zone;
        let today = clock::today(zone);
        let first = today.first_of_month().saturating_sub(Span::new().months(PAST_MONTHS));
        let final_days = store::final_days(&self.app.db, &self.cluster.system).await?;

        let dates = first.series(Span::new().days(1)).take_while(|date| *date <= today);
        let missing = dates.filter(|date| !final_days.contains(&date.to_string()));
        Ok(missing.filter_map(|date| Day::new(date, zone)).collect())
    }

    async fn read(&self, reach: Reach, days: &[Day]) -> Result<Vec<Run>, Failure> {
        let since = days[0].start;
        let until = days[days.len() - 1].end;

        match Registrar::of(&self.app.config, &self.cluster.system) {
            Some(registrar) if reach == Reach::Granted => {
                let runs = registrar.runs(since, until).await;
                runs.map_err(|why| Failure::new(ErrorCode::SlurmUnavailable, why))
            }
            _ => Ok(self.cluster.observer().await?.all_runs(since, until).await?),
        }
    }

    async fn save(&self, runs: &[Run], days: &[Day], now: Timestamp) -> sqlx::Result<()> {
        let mut transaction = self.app.db.begin().await?;

        for (day, sums) in days.iter().zip(sums::by_day(runs, days, now)) {
            store::replace_day(
                &mut transaction,
                &self.cluster.system,
                day.date,
                &sums,
                is_settled(day, now),
            )
            .await?;
        }
        transaction.commit().await
    }
}

fn is_settled(day: &Day, now: Timestamp) -> bool {
    day.end.plus(SETTLING_SECONDS) <= now
}

/// Takes up to `most` days that follow each other from the end of the list.
fn take_last_span(days: &mut Vec<Day>, most: usize) -> Option<Vec<Day>> {
    let span = days.chunk_by(|earlier, later| earlier.end == later.start).next_back()?;
    let length = span.len().min(most);

    Some(days.split_off(days.len() - length))
}
