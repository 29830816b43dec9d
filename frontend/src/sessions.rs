//! The cards of a person's interactive sessions.

use hpc_portal_shared::{
    job::Diagnosis,
    session::{SessionCard, SessionState, SessionView},
    terminal,
    timestamp::Timestamp,
    urls, words,
};
use leptos::prelude::*;

use crate::{served, spark, widgets};

/// From this many minutes before the time limit, a card warns.
const WARNING_MINUTES: u64 = 15;

#[component]
pub fn LiveSessions(
    initial: Vec<SessionCard>,
    stream_url: String,
    csrf_token: String,
) -> impl IntoView {
    served::part(stream_url, session_cards(initial, &csrf_token))
}

/// What `LiveSessions` shows, and what each event of its stream holds.
pub fn session_cards(cards: Vec<SessionCard>, csrf_token: &str) -> AnyView {
    let cards = cards.into_iter().enumerate().map(|(index, one)| card(one, index == 0, csrf_token));

    view! { <div class="session-cards">{cards.collect_view()}</div> }.into_any()
}

fn card(card: SessionCard, is_first: bool, csrf_token: &str) -> impl IntoView + use<> {
    let SessionCard { session, system_name, subject, job, diagnosis, minutes_left, log, spark } =
        card;
    let (badge_class, badge_text) = session.badge();

    let job_link = session.job.map(|id| {
        view! { " · " <a href=urls::job(&session.system, id)>{format!("Job {id}")}</a> }
    });
    let place = match job.as_ref().and_then(|job| job.hostlist.as_deref()) {
        Some(node) => format!("{system_name}, {node}"),
        None => system_name,
    };
    let resources = job.as_ref().map(|job| format!(" · {}", widgets::resources(job)));
    let subject = subject.map(|subject| view! { <p class="subject"><code>{subject}</code></p> });

    let explanation = match diagnosis {
        Some(diagnosis) => Some(why_it_waits(diagnosis).into_any()),
        None => session.explanation.clone().map(|text| view! { <p>{text}</p> }.into_any()),
    };
    let time_left = minutes_left.zip(session.ends_at).map(|(minutes, end)| time_left(minutes, end));
    let idle_warning = session.idle_ends_at.map(|end| idle_warning(&session.id, end, csrf_token));
    let is_log_open = match session.state {
        SessionState::Ended => session.has_failed && is_first,
        state => state != SessionState::Ready,
    };

    view! {
        <article class="card stack session" data-key=session.id.clone() class:ended=session.state == SessionState::Ended>
            <header>
                <div>
                    <h2>
                        <a href=urls::session(&session.id)>{session.title.clone()}</a>
                    </h2>
                    <p class="hint">{place} {resources} {job_link}</p>
                    {subject}
                    {spark.as_ref().map(spark::spark)}
                </div>
                <span role="status" class=badge_class>{badge_text}</span>
            </header>
            {explanation}
            {time_left}
            {idle_warning}
            {log.map(|log| log_pane(&log, is_log_open))}
            {actions(&session, csrf_token)}
        </article>
    }
}

fn why_it_waits(diagnosis: Diagnosis) -> impl IntoView {
    let Diagnosis { summary, details, advice, estimated_start, .. } = diagnosis;
    let sentences: Vec<String> = details.into_iter().chain(advice).collect();
    let estimate = estimated_start.map(|time| {
        view! { " Slurm estimates that it will start at " {widgets::local_time(time)} "." }
    });

    view! { <p><strong>{widgets::sentence(&summary)}</strong> " " {widgets::sentence(&sentences.join(" "))} {estimate}</p> }
}

fn time_left(minutes: u64, end: Timestamp) -> impl IntoView {
    let is_short = minutes < WARNING_MINUTES;
    let left = match minutes {
        0 => "Less than a minute".to_owned(),
        _ => words::duration(minutes * 60),
    };

    view! {
        <p class="time-left" class:notice=is_short class:warning=is_short>
            <strong>{format!("{left} left.")}</strong>
            " It ends at "
            {widgets::local_time(end)}
            {if is_short { ". Save your work: the time cannot be extended." } else { "." }}
        </p>
    }
}

fn idle_warning(id: &str, end: Timestamp, csrf_token: &str) -> impl IntoView + use<> {
    view! {
        <form class="notice warning actions" method="post" action=format!("{}/keep", urls::session(id))>
            <input type="hidden" name="csrf_token" value=csrf_token.to_owned() />
            <span>"It is idle, and will be ended at " {widgets::local_time(end)} "."</span>
            <button class="button small">"Keep it"</button>
        </form>
    }
}

fn log_pane(log: &str, is_open: bool) -> impl IntoView + use<> {
    view! {
        // A new key makes it anew. Else it would stay folded or unfolded as it is.
        <details class="output" open=is_open data-key=if is_open { "unfolded" } else { "folded" }>
            <summary>"The end of its log"</summary>
            <pre tabindex="0">
                <samp inner_html=terminal::html(log)></samp>
            </pre>
        </details>
    }
}

fn actions(session: &SessionView, csrf_token: &str) -> impl IntoView + use<> {
    let has_ended = session.state == SessionState::Ended;
    let again_url =
        format!("{}&again={}", urls::new_session(&session.system, &session.app), session.id);

    let open = session.is_ready().then(|| {
        view! {
            <a class="button primary" aria-label=format!("Open {}", session.title) href=session.url.clone() target="_blank" rel="noopener">
                "Open"
            </a>
        }
    });
    let end = (!has_ended).then(|| {
        view! {
            <details class="popover">
                <summary class="button">"End session…"</summary>
                <dialog open>
                    <form method="post" action=format!("{}/end", urls::session(&session.id))>
                        <input type="hidden" name="csrf_token" value=csrf_token.to_owned() />
                        <p>"Its job is cancelled, and what you have not saved is lost."</p>
                        <button class="button danger">"Yes, end it"</button>
                    </form>
                </dialog>
            </details>
        }
    });
    let again_label = if has_ended { "Start again" } else { "Start another" };

    view! {
        <div class="actions">
            {open}
            <a class="button" href=again_url>{again_label}</a>
            {end}
        </div>
    }
}
