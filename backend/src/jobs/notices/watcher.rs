//! Turning what each poll shows into notices.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    pin::pin,
    sync::Arc,
};

use futures_util::StreamExt;
use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{Cluster, Record};
use hpc_portal_shared::job::Job;

use super::{due::due_notices, wording};
use crate::{
    app::App,
    identity::people,
    jobs::listing::Listing,
    messages::{notices, subscriptions, subscriptions::Subscription},
};

/// Under `PrivateData` each person costs Slurm a call, so their jobs are looked at only once in
/// this many polls. People's own records are read again as often.
const POLLS_PER_REFRESH: u64 = 12;

/// What one system's watcher carries from poll to poll.
#[derive(Default)]
struct Watcher {
    /// The subscribers, by their ids.
    people: HashMap<String, Person>,
    /// The ids of the notices that need no more thought, by the person's id.
    handled: HashMap<String, HashSet<String>>,
    poll_count: u64,
    /// This is false after a start or an outage, when accounting has jobs that no poll saw end.
    is_caught_up: bool,
}

pub async fn run(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());
    let mut watcher = Watcher::default();

    while polls.next().await.is_some() {
        if cluster.snapshot().outage().is_some() {
            watcher.is_caught_up = false;
        } else if let Err(cause) = watcher.handle_poll(&app, &cluster).await {
            tracing::warn!(%cause, "cannot make notices");
        }
    }
}

impl Watcher {
    async fn handle_poll(&mut self, app: &App, cluster: &Arc<Cluster>) -> sqlx::Result<()> {
        self.poll_count += 1;
        let is_refresh_due = self.poll_count.is_multiple_of(POLLS_PER_REFRESH);
        let is_private = cluster.keeps_jobs_private();
        if is_private && self.is_caught_up && !is_refresh_due {
            return Ok(());
        }

        let subscribers = subscriptions_by_person(app).await?;
        let snapshot = cluster.snapshot();
        if is_refresh_due {
            self.people.clear();
        }

        for (person_id, subscriptions) in &subscribers {
            if !self.people.contains_key(person_id) {
                self.people.insert(person_id.clone(), people::by_id(&app.db, person_id).await?);
            }
            let person = &self.people[person_id];
            let handled = self.handled.entry(person_id.clone()).or_default();

            let records = person.unix_name.iter().flat_map(|name| snapshot.jobs.of_user(name));
            let polled: Vec<Job> = records.map(Record::unpack).collect();
            let due = due_notices(&cluster.system, person, subscriptions, &Vec::from_iter(&polled));
            let has_news = due.iter().any(|notice| !handled.contains(&notice.id));

            if has_news || is_private || !self.is_caught_up {
                *handled = notify(app, cluster, person, subscriptions, handled).await?;
            }
        }

        self.is_caught_up = true;
        Ok(())
    }
}

async fn subscriptions_by_person(app: &App) -> sqlx::Result<BTreeMap<String, Vec<Subscription>>> {
    let mut by_person: BTreeMap<String, Vec<Subscription>> = BTreeMap::new();

    for subscription in subscriptions::all(&app.db).await? {
        by_person.entry(subscription.person_id.clone()).or_default().push(subscription);
    }
    Ok(by_person)
}

/// Gives the person each due notice that they have not had. Returns the ids of all that are due.
async fn notify(
    app: &App,
    cluster: &Arc<Cluster>,
    person: &Person,
    subscriptions: &[Subscription],
    handled: &HashSet<String>,
) -> sqlx::Result<HashSet<String>> {
    let by_email = app.config.mail.is_some()
        && person.email.is_some()
        && subscriptions.iter().any(|subscription| subscription.has("email"));

    // The jobs are read again with the history, which has an array's earlier tasks.
    let listing = Listing::read(cluster, person).await;
    let jobs = listing.own_jobs();

    let mut due_ids = HashSet::new();
    for due in due_notices(&cluster.system, person, subscriptions, &jobs) {
        if !handled.contains(&due.id) && notices::sent_at(&app.db, &due.id).await?.is_none() {
            let notice = wording::compose(app, cluster, person, &due).await;
            notices::add(app, &person.id, &notice, by_email).await?;
        }
        due_ids.insert(due.id);
    }
    Ok(due_ids)
}
