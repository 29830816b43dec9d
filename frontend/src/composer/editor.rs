//! The script, with numbered lines.

use hpc_portal_shared::{sbatch, submission::Field};
use leptos::{ev::Event, html::Textarea, prelude::*};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{FileReader, HtmlInputElement};

use super::State;

pub(super) fn editor(state: State) -> impl IntoView {
    let area = NodeRef::<Textarea>::new();
    let sent = state.script.get_untracked();
    // HTML drops a line break that comes straight after <textarea>.
    let html = format!("\n{}", sent.replace('&', "&amp;").replace('<', "&lt;"));
    Effect::new(move |has_run: Option<()>| {
        let (script, Some(area)) = (state.script.get(), area.get()) else { return };
        match area.value() {
            shown if shown == script => {}
            // It was typed while the island was loading.
            shown if has_run.is_none() && shown != sent => state.script.set(shown),
            _ => area.set_value(&script),
        }
    });
    let lines = Memo::new(move |_| state.script.read().split('\n').count().max(12));
    let gutter = move || {
        let problems = state.problems();
        let mark = |line: usize| match problems.iter().find(|problem| problem.line == Some(line)) {
            Some(problem) if problem.is_error() => "✕ ",
            Some(_) => "▲ ",
            None => "",
        };
        (1..=lines.get()).map(|line| format!("{}{line}\n", mark(line))).collect::<String>()
    };
    view! {
        <section class="card flush editor">
            <header>
                <label for="script">"Script"</label>
                <label class="button small file needs-scripts">
                    "Upload a script"
                    <input type="file" on:change=move |event| upload(state, &event).unwrap_or_default() />
                </label>
            </header>
            <div>
                <pre aria-hidden="true">{gutter}</pre>
                <textarea
                    id="script"
                    name="script"
                    node_ref=area
                    rows=lines
                    wrap="off"
                    spellcheck="false"
                    autocapitalize="off"
                    inner_html=html
                    on:input=move |event| state.script.set(event_target_value(&event))
                ></textarea>
            </div>
        </section>
    }
}

fn upload(state: State, event: &Event) -> Option<()> {
    let input: HtmlInputElement = event_target(event);
    let file = input.files()?.get(0)?;
    let reader = FileReader::new().ok()?;
    let name = file.name();
    let finished = reader.clone();
    let on_load = Closure::once_into_js(move || {
        let text = finished.result().ok().and_then(|text| text.as_string()).unwrap_or_default();
        let note =
            format!("{name} has Windows line ends, which sbatch refuses. They are mended here.");
        state.upload_note.set(text.contains('\r').then_some(note));
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        // sbatch names a job after its file.
        let is_named = sbatch::read(&text).first().has("job-name");
        state.script.set(if is_named { text } else { Field::Name.write(&text, &name) });
        input.set_value("");
    });
    reader.set_onload(Some(on_load.unchecked_ref()));
    reader.read_as_text(&file).ok()
}
