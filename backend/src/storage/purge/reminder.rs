//! Notices of coming purges, for those who asked: a scan each day, and at most one notice a week.

use std::time::Duration;

use hpc_portal_api_types::{people::Person, storage::PurgeList};
use hpc_portal_base::clock::{self, DAY};
use hpc_portal_cluster::{ClusterUser, sftp::names};
use hpc_portal_shared::{names::SystemName, system::StorageTier, timestamp::Timestamp};
use moka::{policy::EvictionPolicy, sync::Cache};

use super::{
    check::{CheckPolicy, current_list},
    wording,
};
use crate::{
    app::App,
    failure::Failure,
    identity::people,
    messages::{
        notices::{self, Notice},
        subscriptions::{self, Subscription},
    },
    storage::tiers,
};

const WEEK: i64 = 7 * DAY;
const EVENT: &str = "purge";
const MAX_NAMED_FILES: usize = 5;

/// How often the subscriptions are read.
const POLL_INTERVAL: Duration = Duration::from_secs(10);
/// How often one person's lists are looked at.
const PERSON_INTERVAL: Duration = Duration::from_secs(3600);
const MAX_REMEMBERED_PEOPLE: u64 = 100_000;

const DAILY_CHECK: CheckPolicy =
    CheckPolicy { max_age_seconds: DAY as u64, timeout: Duration::from_secs(60) };

pub async fn run(app: App) {
    let recently_checked: Cache<String, ()> = Cache::builder()
        .time_to_live(PERSON_INTERVAL)
        .max_capacity(MAX_REMEMBERED_PEOPLE)
        .eviction_policy(EvictionPolicy::lru())
        .build();

    loop {
        let subscriptions = subscriptions::all(&app.db).await.unwrap_or_else(|cause| {
            tracing::warn!(%cause, "purge reminders wait for the database");
            Vec::new()
        });

        for subscription in &subscriptions {
            let person_id = &subscription.person_id;
            if !subscription.has(EVENT) || recently_checked.contains_key(person_id) {
                continue;
            }

            if remind(&app, subscription).await.is_ok() {
                recently_checked.insert(person_id.clone(), ());
            }
        }

        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn remind(app: &App, subscription: &Subscription) -> Result<(), Failure> {
    let person = people::by_id(&app.db, &subscription.person_id).await?;
    let site = app.published().await?;
    let by_email = subscription.has("email");

    for cluster in app.clusters.values() {
        let Ok(user) = ClusterUser::new(cluster, &person) else { continue };

        for tier in tiers::on_system(&site, &cluster.system) {
            if tier.is_purged()
                && let Some(notice) = due_notice(app, &person, &user, tier).await?
            {
                notices::add(app, &person.id, &notice, by_email).await?;
            }
        }
    }

    Ok(())
}

/// The notice to send about one tier, if files are at risk there and the last one is a week old.
async fn due_notice(
    app: &App,
    person: &Person,
    user: &ClusterUser,
    tier: &StorageTier,
) -> sqlx::Result<Option<Notice>> {
    let system = &user.cluster.system;
    let now = clock::now();

    let id = notice_id(person, system, tier, now);
    if notices::sent_at(&app.db, &id).await?.is_some() {
        return Ok(None);
    }

    let last_weeks_id = notice_id(person, system, tier, now.plus(-WEEK));
    let last_sent_at = notices::sent_at(&app.db, &last_weeks_id).await?;
    if last_sent_at.is_some_and(|sent_at| sent_at.plus(WEEK) > now) {
        return Ok(None);
    }

    let Some(list) = current_list(app, user, tier, DAILY_CHECK).await? else { return Ok(None) };
    let Some(title) = wording::warning(app, &list) else { return Ok(None) };

    Ok(Some(Notice {
        id,
        system: system.clone(),
        job_id: None,
        event: EVENT.to_owned(),
        title,
        text: first_paths(&list),
        url: "/storage/purge".to_owned(),
        created_at: clock::now(),
        unread: 1,
    }))
}

/// The id of a tier's notice at some time. Ids go by the week, so that replicas agree on them.
fn notice_id(person: &Person, system: &SystemName, tier: &StorageTier, time: Timestamp) -> String {
    let week = time.0 / WEEK;
    let subject = format!("{system}{} {week}", tier.mount);

    notices::id_of(&person.id, &subject, None, EVENT)
}

fn first_paths(list: &PurgeList) -> String {
    let first_files = list.files.iter().take(MAX_NAMED_FILES);
    let lines: Vec<String> = first_files.map(|file| names::shown(&file.path)).collect();

    lines.join("\n")
}
