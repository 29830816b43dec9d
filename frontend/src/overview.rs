//! The home page's systems and jobs, which share one stream.

use hpc_portal_shared::{
    live::{JobList, Overview, SystemStatus},
    urls, words,
};
use leptos::prelude::*;

use crate::{job_list, served, status, widgets};

#[component]
pub fn LiveOverview(initial: Overview) -> impl IntoView {
    served::part("/live/overview".to_owned(), overview(initial))
}

/// What `LiveOverview` shows, and what each event of its stream holds.
pub fn overview(Overview { systems, jobs }: Overview) -> AnyView {
    view! {
        {jobs.map(my_jobs)}
        <section class="section">
            <h2>"Free now"</h2>
            <div class="stack">{systems.into_iter().map(system_card).collect_view()}</div>
        </section>
    }
    .into_any()
}

fn system_card(status: SystemStatus) -> impl IntoView {
    let heading = view! {
        <h3>
            <a href=urls::system(&status.system)>{status.name.clone()}</a>
        </h3>
    };
    status::card(status, heading)
}

fn my_jobs(list: JobList) -> impl IntoView {
    let not_shown = (list.more > 0).then(|| {
        widgets::hint(format!("{} not shown.", words::count(list.more as u64, "more job")))
    });

    view! {
        <section class="section">
            <header>
                <h2>"My jobs"</h2>
                <a href="/jobs">"All my jobs"</a>
            </header>
            {job_list::own_jobs(list, job_list::ListKind::Mine, false)}
            {not_shown}
        </section>
    }
}
