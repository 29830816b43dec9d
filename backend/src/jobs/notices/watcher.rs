//! Turning what each poll shows into notices.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    pin::pin,
    sync::Arc,
};

use futures_util::StreamExt;
use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{
    job,
    job::{Job, Phase, Row},
    timestamp::Timestamp,
    urls, words,
};

use crate::{
    app::App,
    identity::people,
    jobs::{Analyst, Found, list::Listing},
    messages::{notices, notices::Notice, subscriptions, subscriptions::Subscription},
};

/// Under `PrivateData` each person costs Slurm a call, so they are looked at only every so many polls.
const PRIVATE_POLLS: u64 = 12;
/// Accounting and the log need a moment before they can explain a failure.
const SETTLE_SECONDS: i64 = 3;

#[derive(Default)]
struct Memory {
    people: HashMap<String, Person>,
    /// The ids of the notices that need no more thought, by person.
    told: HashMap<String, HashSet<String>>,
    polls: u64,
    /// After a start or an outage, accounting has jobs that no poll saw end.
    is_caught_up: bool,
}

pub async fn run(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());
    let mut memory = Memory::default();
    while polls.next().await.is_some() {
        if cluster.snapshot().outage().is_some() {
            memory.is_caught_up = false;
        } else if let Err(cause) = memory.look(&app, &cluster).await {
            tracing::warn!(%cause, "cannot make notices");
        }
    }
}

impl Memory {
    async fn look(&mut self, app: &App, cluster: &Arc<Cluster>) -> sqlx::Result<()> {
        self.polls += 1;
        let is_private = cluster.keeps_jobs_private();
        if is_private && self.is_caught_up && !self.polls.is_multiple_of(PRIVATE_POLLS) {
            return Ok(());
        }
        let mut wishes = BTreeMap::<String, Vec<Subscription>>::new();
        subscriptions::all(&app.db)
            .await?
            .into_iter()
            .for_each(|wish| wishes.entry(wish.person_id.clone()).or_default().push(wish));
        let snapshot = cluster.snapshot();
        if self.polls.is_multiple_of(PRIVATE_POLLS) {
            self.people.clear();
        }
        for (id, wishes) in &wishes {
            if !self.people.contains_key(id) {
                self.people.insert(id.clone(), people::by_id(&app.db, id).await?);
            }
            let person = &self.people[id];
            let told = self.told.entry(id.clone()).or_default();
            let polled: Vec<&Job> =
                person.unix_name.iter().flat_map(|name| snapshot.jobs.of_user(name)).collect();
            let has_news =
                due(cluster, person, wishes, &polled).iter().any(|(id, ..)| !told.contains(id));
            if has_news || is_private || !self.is_caught_up {
                // Read again with the history, which has an array's earlier tasks.
                let listing = Listing::read(cluster, person).await;
                let jobs = listing.own();
                let mut now_told = HashSet::new();
                for (id, event, row) in due(cluster, person, wishes, &jobs) {
                    if !told.contains(&id) && notices::told_at(&app.db, &id).await?.is_none() {
                        let by_email = app.config.mail.is_some()
                            && person.email.is_some()
                            && wishes.iter().any(|wish| wish.has("email"));
                        notices::add(
                            app,
                            &person.id,
                            &write(app, cluster, person, id.clone(), event, row).await,
                            by_email,
                        )
                        .await?;
                    }
                    now_told.insert(id);
                }
                *told = now_told;
            }
        }
        self.is_caught_up = true;
        Ok(())
    }
}

/// Each with its notice's id and its event. An array is one job here.
fn due<'a>(
    cluster: &Cluster,
    person: &Person,
    wishes: &[Subscription],
    jobs: &[&'a Job],
) -> Vec<(String, &'static str, Row<'a>)> {
    // For each job or array: its first submission, its first start and its last end.
    let mut spans = HashMap::<u32, [Option<Timestamp>; 3]>::new();
    for job in jobs {
        let [submitted, started, ended] = spans.entry(job.id.job).or_default();
        let first =
            |known: Option<Timestamp>, own: Option<Timestamp>| known.into_iter().chain(own).min();
        (*submitted, *started, *ended) = (
            first(*submitted, job.submitted_at),
            first(*started, job.started_at),
            job.ended_at.max(*ended),
        );
    }
    let asked = |row: Row<'a>| {
        let [submitted, started, ended] = spans[&row.job.id.job];
        let key = subscriptions::job_key(&cluster.system, row.job.id);
        let (event, at) = match row.job.phase() {
            Phase::Waiting | Phase::Running => ("started", started?),
            Phase::Failed => ("failed", ended?),
            Phase::Cancelled | Phase::Succeeded => ("ended", ended?),
        };
        let mut own = wishes
            .iter()
            .filter(|wish| (wish.job.is_empty() || wish.job == key) && at.0 >= wish.since);
        let start_id = Notice::id_of(&person.id, &key, submitted, "started");
        if !own.clone().any(|wish| wish.has(event) || (event != "started" && wish.has("ended"))) {
            // A job can start and end between two polls.
            let has_started = own.any(|wish| {
                wish.has("started") && started.is_some_and(|start| start.0 >= wish.since)
            });
            return has_started.then_some((start_id, "started", row));
        }
        let is_ripe = event != "failed" || at.plus(SETTLE_SECONDS) <= clock::now();
        is_ripe.then(|| {
            (
                if event == "started" {
                    start_id
                } else {
                    Notice::id_of(&person.id, &key, submitted, "over")
                },
                event,
                row,
            )
        })
    };
    job::fold(jobs.iter().copied()).into_iter().filter_map(asked).collect()
}

async fn write(
    app: &App,
    cluster: &Arc<Cluster>,
    person: &Person,
    id: String,
    event: &'static str,
    row: Row<'_>,
) -> Notice {
    let job = row.job;
    let system = &cluster.system;
    let verb =
        if job.phase() == Phase::Cancelled && event != "started" { "was cancelled" } else { event };
    let mut lines: Vec<String> =
        Vec::from_iter(row.tasks.map(|tasks| format!("{}.", tasks.in_words())));
    if event == "started" {
        lines.extend(job.hostlist.as_ref().map(|hosts| format!("It started on {hosts}.")));
    } else {
        let why = Analyst::default()
            .analyse(app, &Found::of(cluster, person, job.clone()))
            .await
            .diagnosis;
        let of_task = job.id.task.map(|task| format!("Task {task}: ")).unwrap_or_default();
        lines.extend(why.into_iter().flat_map(|it| {
            [
                Some(format!(
                    "{of_task}{}{}",
                    it.summary,
                    if it.is_guess { " That is a guess." } else { "" }
                )),
                it.log_line,
                it.advice,
            ]
            .into_iter()
            .flatten()
        }));
        lines.extend(
            job.started_at
                .filter(|_| row.tasks.is_none())
                .map(|_| format!("It ran for {}.", words::duration(job.run_seconds(clock::now())))),
        );
    }
    let name: String = job.name.replace(char::is_control, " ").chars().take(80).collect();
    Notice {
        id,
        system: system.clone().into(),
        job_id: Some(row.id().to_string()),
        event: event.to_owned(),
        title: format!("Job {} “{name}” {verb} on {system}", row.id()),
        text: lines.join("\n"),
        url: urls::job(system, row.id()),
        created_at: clock::now(),
        unread: 1,
    }
}
