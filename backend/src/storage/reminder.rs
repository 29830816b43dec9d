//! Notices of coming purges, for those who asked: a scan each day, and at most one notice a week.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_cluster::{ClusterUser, sftp::names};

use super::{purge_check, purge_check::Care, tiers, warnings};
use crate::{
    app::App,
    failure::Failure,
    identity::people,
    messages::{notices, notices::Notice, subscriptions, subscriptions::Subscription},
};

const PAUSE: Duration = Duration::from_secs(10);
const WEEK: i64 = 7 * DAY;
const EVERY: Duration = Duration::from_secs(3600);
const DAILY: Care = Care { fresh_for: DAY as u64, patience: Duration::from_secs(60) };

pub async fn run(app: App) {
    let mut looked: HashMap<String, Instant> = HashMap::new();
    loop {
        looked.retain(|_, then| then.elapsed() < EVERY);
        let wishes = subscriptions::all(&app.db).await.unwrap_or_else(|cause| {
            tracing::warn!(%cause, "purge reminders wait for the database");
            Vec::new()
        });

        for wish in wishes.iter().filter(|wish| wish.has("purge")) {
            if !looked.contains_key(&wish.person_id) && remind(&app, wish).await.is_ok() {
                looked.insert(wish.person_id.clone(), Instant::now());
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn remind(app: &App, wish: &Subscription) -> Result<(), Failure> {
    let person = people::by_id(&app.db, &wish.person_id).await?;
    let site = app.published().await?;
    for user in app.clusters.values().filter_map(|cluster| ClusterUser::new(cluster, &person).ok())
    {
        let system = &user.cluster.system;
        for tier in tiers::of(&site, system).iter().filter(|tier| tier.is_purged()) {
            // Ids go by the week, so that replicas agree on them.
            let now = clock::now();
            let [id, last_weeks] = [now.0 / WEEK, now.0 / WEEK - 1].map(|week| {
                Notice::id_of(&person.id, &format!("{system}{} {week}", tier.mount), None, "purge")
            });
            if notices::told_at(&app.db, &id).await?.is_none()
                && notices::told_at(&app.db, &last_weeks)
                    .await?
                    .is_none_or(|it| it.plus(WEEK) <= now)
                && let Some(list) = purge_check::current(app, &user, tier, DAILY).await?
                && let Some(title) = warnings::of_purge(app, &list)
            {
                let text = list
                    .files
                    .iter()
                    .take(5)
                    .map(|it| names::shown(&it.path))
                    .collect::<Vec<String>>()
                    .join("\n");
                let event = "purge".to_owned();
                let url = "/storage/purge".to_owned();
                let notice = Notice {
                    id,
                    system: system.clone().into(),
                    job_id: None,
                    event,
                    title,
                    text,
                    url,
                    created_at: clock::now(),
                    unread: 1,
                };
                notices::add(app, &person.id, &notice, wish.has("email")).await?;
            }
        }
    }
    Ok(())
}
