//! The job composer. The script is the only state: the form reads it and edits it.

mod editor;
mod fields;
mod findings;
mod review;
mod storage;

use hpc_portal_shared::{
    live::{Composition, Review},
    sbatch::{self, Reading},
    submission::{Assessment, Offer, Problem},
};
use leptos::prelude::*;

#[derive(Clone, Copy)]
struct State {
    script: RwSignal<String>,
    directory: RwSignal<String>,
    review: RwSignal<Review>,
    reading: Memo<Reading>,
    offer: Memo<Offer>,
    assessment: Memo<Assessment>,
}

impl State {
    fn new(start: &Composition) -> Self {
        let (script, review) =
            (RwSignal::new(start.script.clone()), RwSignal::new(start.review.clone()));
        let reading = Memo::new(move |_| sbatch::read(&script.read()));
        let offer = Memo::new(move |_| review.read().offer.clone());
        let assessment = Memo::new(move |_| {
            offer.read().assess(&reading.read()).with(review.read().problems.clone())
        });
        Self {
            script,
            directory: RwSignal::new(start.directory.clone()),
            review,
            reading,
            offer,
            assessment,
        }
    }

    fn problems(self) -> Vec<Problem> {
        self.assessment.read().problems.clone()
    }
}

#[island]
pub fn Composer(start: Composition) -> impl IntoView {
    let state = State::new(&start);
    let restored = storage::keep(state, start.storage_key.clone(), start.is_fresh);
    let unreachable = review::follow(state, &start);
    let Composition { system, key, csrf_token, ssh_command, .. } = start;
    let hidden = [("system", system), ("key", key), ("csrf_token", csrf_token)];
    view! {
        {restored}
        <form method="post" action="/jobs/new" class="composer">
            {hidden.map(|(name, value)| view! { <input type="hidden" name=name value=value /> })}
            // Enter in a field presses the first button, which must not start a job.
            <button hidden name="action" value="check" on:click=|event| event.prevent_default()></button>
            {fields::form(state)}
            <div class="stack">
                {editor::editor(state)}
                {unreachable}
                {findings::checks(state)}
                {findings::interactive(state, ssh_command)}
            </div>
        </form>
    }
}
