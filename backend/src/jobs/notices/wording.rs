//! The title and the text of a notice about a job.

use std::sync::Arc;

use hpc_portal_api_types::{notices::Notice, people::Person};
use hpc_portal_base::clock;
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{
    job::{Diagnosis, Job, Phase},
    urls, words,
};

use super::due::{DueNotice, Event};
use crate::{
    app::App,
    jobs::{diagnose::Analyst, find::FoundJob},
};

const MAX_NAME_CHARACTERS: usize = 80;

pub(super) async fn compose(
    app: &App,
    cluster: &Arc<Cluster>,
    person: &Person,
    due: &DueNotice<'_>,
) -> Notice {
    let DueNotice { id, event, row } = due;
    let job = row.job;
    let system = &cluster.system;

    let mut lines = Vec::new();
    if let Some(tasks) = row.tasks {
        lines.push(format!("{}.", tasks.in_words()));
    }

    if *event == Event::Started {
        lines.extend(job.hostlist.as_ref().map(|hosts| format!("It started on {hosts}.")));
    } else {
        let found = FoundJob::new(cluster, person, job.clone());
        if let Some(diagnosis) = Analyst::default().analyse(app, &found).await.diagnosis {
            lines.extend(diagnosis_lines(job, diagnosis));
        }
        if job.started_at.is_some() && row.tasks.is_none() {
            lines.push(format!("It ran for {}.", words::duration(job.run_seconds(clock::now()))));
        }
    }

    let name: String =
        job.name.replace(char::is_control, " ").chars().take(MAX_NAME_CHARACTERS).collect();
    let was_cancelled = job.phase() == Phase::Cancelled && *event != Event::Started;
    let verb = if was_cancelled { "was cancelled" } else { event.name() };

    Notice {
        id: id.clone(),
        system: system.clone(),
        job_id: Some(row.id().to_string()),
        event: event.name().to_owned(),
        title: format!("Job {} “{name}” {verb} on {system}", row.id()),
        text: lines.join("\n"),
        url: urls::job(system, row.id()),
        created_at: clock::now(),
        unread: 1,
    }
}

fn diagnosis_lines(job: &Job, diagnosis: Diagnosis) -> Vec<String> {
    let prefix = job.id.task.map(|task| format!("Task {task}: ")).unwrap_or_default();
    let caveat = if diagnosis.is_guess { " That is a guess." } else { "" };

    let mut lines = vec![format!("{prefix}{}{caveat}", diagnosis.summary)];
    lines.extend(diagnosis.log_line);
    lines.extend(diagnosis.advice);
    lines
}
