//! The script, with numbered lines. Where it can, `static/editor.js` shows a richer editor in
//! their place, and keeps the text area up to date.

use hpc_portal_shared::{
    sbatch,
    submission::{Field, Problem},
};
use leptos::{ev::Event, html::Textarea, prelude::*};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{EventTarget, FileReader, HtmlInputElement};

use super::State;

const MIN_ROWS: usize = 12;

pub(super) fn editor(state: State) -> impl IntoView {
    let textarea = NodeRef::<Textarea>::new();
    let initial_script = state.script.get_untracked();
    // HTML drops a line break that comes straight after <textarea>.
    let html = format!("\n{}", initial_script.replace('&', "&amp;").replace('<', "&lt;"));
    keep_in_sync(state, textarea, initial_script);

    let rows = Memo::new(move |_| state.script.read().split('\n').count().max(MIN_ROWS));
    let gutter = move || gutter_text(&state.problems(), rows.get());
    let on_file_chosen = move |event: Event| {
        start_upload(state, &event);
    };

    view! {
        <section class="card flush editor">
            <header>
                <label for="script">"Script"</label>
                <label class="button small file needs-scripts">
                    "Upload a script"
                    <input type="file" on:change=on_file_chosen />
                </label>
            </header>
            <div>
                <pre aria-hidden="true">{gutter}</pre>
                <textarea
                    id="script"
                    name="script"
                    node_ref=textarea
                    data-language="shell"
                    rows=rows
                    wrap="off"
                    spellcheck="false"
                    autocapitalize="off"
                    inner_html=html
                    on:input=move |event| state.script.set(event_target_value(&event))
                ></textarea>
                <div class="code-editor"></div>
            </div>
        </section>
    }
}

/// Puts the script into the text area whenever something else has changed it.
fn keep_in_sync(state: State, textarea: NodeRef<Textarea>, initial_script: String) {
    Effect::new(move |has_run: Option<()>| {
        let script = state.script.get();
        let Some(textarea) = textarea.get() else { return };

        let shown = textarea.value();
        if shown == script {
            return;
        }

        let was_typed_while_loading = has_run.is_none() && shown != initial_script;
        if was_typed_while_loading {
            state.script.set(shown);
        } else {
            textarea.set_value(&script);
            announce_change(&textarea);
        }
    });
}

/// Tells the richer editor of a new value, which the browser does only for what is typed.
fn announce_change(textarea: &EventTarget) -> Option<bool> {
    textarea.dispatch_event(&Event::new("change").ok()?).ok()
}

/// The lines' numbers, with a mark before each that has a problem.
fn gutter_text(problems: &[Problem], rows: usize) -> String {
    let mark = |line: usize| match problems.iter().find(|problem| problem.line == Some(line)) {
        Some(problem) if problem.is_error() => "✕ ",
        Some(_) => "▲ ",
        None => "",
    };
    (1..=rows).map(|line| format!("{}{line}\n", mark(line))).collect()
}

/// Starts to read the chosen file, which then replaces the script.
fn start_upload(state: State, event: &Event) -> Option<()> {
    let input: HtmlInputElement = event_target(event);
    let file = input.files()?.get(0)?;
    let reader = FileReader::new().ok()?;

    let on_load = {
        let file_name = file.name();
        let reader = reader.clone();
        Closure::once_into_js(move || {
            let text = reader.result().ok().and_then(|text| text.as_string()).unwrap_or_default();
            load_file(state, &file_name, &text);
            input.set_value("");
        })
    };

    reader.set_onload(Some(on_load.unchecked_ref()));
    reader.read_as_text(&file).ok()
}

fn load_file(state: State, name: &str, text: &str) {
    let note = format!("{name} has Windows line ends, which sbatch refuses. They are mended here.");
    state.upload_note.set(text.contains('\r').then_some(note));

    let script = text.replace("\r\n", "\n").replace('\r', "\n");
    // sbatch names a job after its file.
    let is_named = sbatch::read(&script).first().has("job-name");
    state.script.set(if is_named { script } else { Field::Name.write(&script, name) });
}
