//! One row of a table of jobs. It is written as text: as views, the fifty rows of a queue's page
//! would cost more than all the rest of that request. Cells and rows go without their end tags,
//! which HTML allows, and which would be a tenth of what is compressed.

use hpc_portal_shared::{
    job::{Job, JobId, JobView},
    samples::Spark,
    timestamp::Timestamp,
    units::TimeLimit,
    urls, words,
};
use leptos::prelude::RenderHtml;

use crate::{spark, widgets};

/// Whose jobs a table lists, which decides what a row says of its job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    /// The viewer's jobs on all systems.
    Mine,
    /// The same, with a box to tick for each active job.
    MineToTick,
    OnOneSystem,
    /// The same, with each job's time limit.
    WithTimeLimits,
}

/// HTML that is being written. Only a literal is taken as markup.
pub struct Html(String);

impl Html {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    pub fn into_string(self) -> String {
        self.0
    }

    fn markup(&mut self, markup: &'static str) -> &mut Self {
        self.0.push_str(markup);
        self
    }

    /// Adds text, to an element or to an attribute in double quotes.
    fn text(&mut self, text: &str) -> &mut Self {
        html_escape::encode_double_quoted_attribute_to_string(text, &mut self.0);
        self
    }

    fn id(&mut self, id: JobId) -> &mut Self {
        self.0.push_str(itoa::Buffer::new().format(id.job));

        if let Some(task) = id.task {
            self.0.extend(["_", itoa::Buffer::new().format(task)]);
        }
        self
    }

    /// They are numbers and fixed words, and need no escaping.
    fn resources(&mut self, job: &Job) -> &mut Self {
        widgets::push_resources(&mut self.0, job);
        self
    }

    fn view(&mut self, view: impl RenderHtml) -> &mut Self {
        self.0.push_str(&view.to_html());
        self
    }
}

/// `find_spark` is given the address of the job's page.
pub fn write<'a>(
    html: &mut Html,
    view: &JobView,
    kind: ListKind,
    find_spark: impl Fn(&str) -> Option<&'a Spark>,
) {
    let JobView { system, job, elapsed_seconds, .. } = view;
    let url = urls::job(system, job.id);
    let name = if job.name.is_empty() { "(no name)" } else { &job.name };

    start_row(html, view, kind);
    html.markup("<a href=\"").text(&url).markup("\">").text(name).markup("</a><small>");
    write_subtitle(html, view, kind);

    html.markup("</small><td>");
    write_state(html, view);

    html.markup("<td>").resources(job);
    if view.tasks.is_some() {
        html.markup("<small>for each task</small>");
    }
    if let Some(spark) = find_spark(&url) {
        html.view(spark::spark(spark));
    }

    html.markup("<td>");
    match elapsed_seconds {
        Some(seconds) => html.text(&words::duration(*seconds)),
        None => html.markup("–"),
    };
    if kind == ListKind::WithTimeLimits {
        write_time_limit(html, job);
    }

    html.markup("<td>");
    if let Some(time) = job.submitted_at {
        write_time(html, time);
    }
}

/// Opens the row and its first cell, with the box to tick if there is one.
fn start_row(html: &mut Html, JobView { system, job, .. }: &JobView, kind: ListKind) {
    if kind != ListKind::MineToTick {
        html.markup("<tr><th scope=\"row\">");
        return;
    }

    // Rows move as jobs come and go. With its key, a row takes its tick along.
    let key = format!("{system}/{}", job.id);
    html.markup("<tr data-key=\"").text(&key).markup("\"><th scope=\"row\">");

    if job.is_active() {
        html.markup("<input type=\"checkbox\" name=\"job\" value=\"").text(&key);
        html.markup("\" aria-label=\"Tick job ").id(job.id).markup("\">");
    }
}

/// The line below a job's name: its number, and either its system or its user and partition.
fn write_subtitle(html: &mut Html, JobView { system, job, tasks, .. }: &JobView, kind: ListKind) {
    // Tasks that wait together are written as `squeue` does: `42_[8-99]`.
    match (tasks, &job.array_tasks) {
        (Some(_), _) => html.markup("Array ").id(job.id),
        (None, Some(waiting)) => html.id(job.id).markup("_[").text(waiting).markup("]"),
        (None, None) => html.id(job.id),
    };

    if matches!(kind, ListKind::OnOneSystem | ListKind::WithTimeLimits) {
        let partition = job.partition.as_deref().unwrap_or_default();
        html.markup(" · ").text(&job.user).markup(" · ").text(partition);
    } else {
        html.markup(" on ").text(system);
    }
}

fn write_state(html: &mut Html, JobView { job, explanation, tasks, .. }: &JobView) {
    html.markup("<span class=\"").markup(widgets::badge_class(job.phase())).markup("\">");
    html.text(&widgets::state_label(job)).markup("</span>");

    if let Some(tasks) = tasks {
        html.markup("<small>").text(&tasks.in_words()).markup("</small>");
    }
    if let Some(why) = explanation {
        html.markup("<small class=\"wide-only\">").text(why).markup("</small>");
    }
}

fn write_time_limit(html: &mut Html, job: &Job) {
    let limit = match job.time_limit {
        Some(limit @ TimeLimit::Minutes(_)) => format!("limit {limit}"),
        Some(TimeLimit::Unlimited) => "no limit".to_owned(),
        None => "limit unknown".to_owned(),
    };
    html.markup("<small>").text(&limit).markup("</small>");
}

/// Writes what `widgets::local_time` draws.
fn write_time(html: &mut Html, time: Timestamp) {
    let exact = time.rfc3339();

    html.markup("<local-time datetime=\"").text(&exact).markup("\">");
    html.text(&exact[..10]).markup(" ").text(&exact[11..16]).markup(" UTC</local-time>");
}

#[cfg(test)]
mod tests {
    use hpc_portal_shared::job::Job;

    use super::*;

    #[test]
    fn a_users_text_stays_text_in_every_cell() {
        let text = || "\"><b>&".to_owned();
        let job = Job {
            name: text(),
            user: text(),
            partition: Some(text()),
            state: text(),
            reason: Some(text()),
            array_tasks: Some(text()),
            ..Job::default()
        };
        let view = JobView::new(&text(), job, Timestamp(0));

        for kind in [ListKind::Mine, ListKind::MineToTick, ListKind::OnOneSystem] {
            let mut html = Html::with_capacity(0);
            write(&mut html, &view, kind, |_| None);

            assert!(html.0.contains(">&quot;&gt;&lt;b&gt;&amp;</a>"), "{}", html.0);
            assert!(!html.0.contains("<b>"), "{}", html.0);
        }
    }

    #[test]
    fn a_time_is_written_as_on_other_pages() {
        let time = Timestamp(1_798_196_188);
        let mut html = Html::with_capacity(0);
        write_time(&mut html, time);

        assert_eq!(html.0, widgets::local_time(time).to_html());
    }
}
