//! What a job's owner can do to it.

use hpc_portal_shared::{
    job::{JobId, JobView, Phase},
    live::ArrayView,
    urls,
};
use leptos::{either::Either, prelude::*};

/// The little of a job or an array that its controls depend on.
pub struct Controls {
    system: String,
    id: JobId,
    phase: Phase,
    is_held: bool,
    /// Whether the job or one of its tasks waits, and so can be held.
    is_waiting: bool,
    /// Whether the controls act on all the tasks of an array.
    is_array: bool,
}

impl Controls {
    pub fn for_job(JobView { system, job, .. }: &JobView) -> Self {
        Self {
            system: system.clone(),
            id: job.id,
            phase: job.phase(),
            is_held: job.reason.as_deref() == Some("JobHeldUser"),
            is_waiting: job.phase() == Phase::Waiting,
            is_array: false,
        }
    }

    pub fn for_array(ArrayView { array, has_held_tasks, .. }: &ArrayView) -> Self {
        Self {
            is_held: *has_held_tasks,
            is_waiting: array.tasks.is_some_and(|counts| counts.waiting > 0),
            is_array: true,
            ..Self::for_job(array)
        }
    }

    pub fn view(&self, csrf_token: &str) -> impl IntoView + use<> {
        view! { <div class="actions">{self.buttons(csrf_token)} {self.dialogs(csrf_token)}</div> }
    }

    /// The controls that act at once.
    pub fn buttons(&self, csrf_token: &str) -> impl IntoView + use<> {
        let again_url = format!("{}&again={}", urls::new_job(&self.system), self.id);
        let hold = self.is_waiting.then(|| {
            let (action, label) = self.hold_action();
            self.form(action, csrf_token, view! { <button class="button">{label}</button> })
        });

        view! {
            <a class="button" href=again_url>"Run again"</a>
            {hold}
        }
    }

    /// The controls that ask first. They stay the same for as long as the job is active.
    pub fn dialogs(&self, csrf_token: &str) -> impl IntoView + use<> {
        let is_active = self.phase.is_active();
        let popover = |title: &'static str, action: &str, content| {
            view! {
                <details class="popover" data-key=title>
                    <summary class="button">{title}</summary>
                    <dialog open>{self.form(action, csrf_token, content)}</dialog>
                </details>
            }
        };

        let shorten =
            is_active.then(|| popover("Shorten…", "shorten", Either::Left(shorten_fields())));
        let cancel = is_active.then(|| {
            let title = if self.is_array { "Cancel…" } else { "Cancel job…" };
            popover(title, "cancel", Either::Right(cancel_fields(self.id, self.is_array)))
        });

        (shorten, cancel)
    }

    fn form<V: IntoView>(
        &self,
        action: &str,
        csrf_token: &str,
        content: V,
    ) -> impl IntoView + use<V> {
        let url = format!("{}/{action}", urls::job(&self.system, self.id));

        view! {
            <form method="post" action=url>
                <input type="hidden" name="csrf_token" value=csrf_token.to_owned() />
                {content}
            </form>
        }
    }

    /// The action and the label of the button that holds or releases.
    fn hold_action(&self) -> (&'static str, &'static str) {
        if self.is_held {
            ("release", "Release")
        } else if self.is_array && self.phase == Phase::Running {
            ("hold", "Hold the waiting tasks")
        } else {
            ("hold", "Hold")
        }
    }
}

fn shorten_fields() -> impl IntoView {
    view! {
        <div class="field">
            <label for="time">"New time limit"</label>
            <input id="time" name="time" placeholder="h:mm:ss" required autocomplete="off" />
            <small>"A shorter job can start sooner. You cannot raise the limit again."</small>
        </div>
        <button class="button primary">"Shorten it"</button>
    }
}

fn cancel_fields(id: JobId, is_array: bool) -> impl IntoView {
    let is_of_array = is_array || id.task.is_some();
    let label = if is_of_array { "Cancel this task" } else { "Yes, cancel it" };

    let task_field = is_array.then(|| {
        view! {
            <div class="field">
                <label for="task">"Task number"</label>
                <input id="task" name="task" inputmode="numeric" required />
            </div>
        }
    });
    let whole_array_button = is_of_array.then(|| {
        view! {
            <button class="button danger" name="scope" value="array" formnovalidate>
                "Cancel the whole array"
            </button>
        }
    });

    view! {
        <p>"It stops at once. Work that it has not saved is lost."</p>
        {task_field}
        <button class="button danger">{label}</button>
        {whole_array_button}
    }
}
