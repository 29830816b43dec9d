//! The draft, kept in the browser so that it outlives a reload and a sign-in.

use leptos::prelude::*;

use super::State;

/// `is_fresh` says that the page holds only the starter script, which a kept draft then replaces.
pub(super) fn keep(state: State, key: Option<String>, is_fresh: bool) -> impl IntoView {
    let starter = StoredValue::new((state.script.get_untracked(), state.directory.get_untracked()));
    let show = move |(script, directory): (String, String)| {
        state.script.set(script);
        state.directory.set(directory);
    };
    let is_restored = RwSignal::new(false);
    Effect::new(move |has_run: Option<()>| {
        let draft = (state.script.get(), state.directory.get());
        let Some((storage, key)) = window().local_storage().ok().flatten().zip(key.as_ref()) else {
            return;
        };
        let kept =
            storage.get_item(key).ok().flatten().and_then(|json| serde_json::from_str(&json).ok());
        match kept.filter(|kept| has_run.is_none() && is_fresh && *kept != draft) {
            Some(kept) => {
                show(kept);
                is_restored.set(true);
            }
            // A full or closed storage only means that the draft is not kept.
            None => storage
                .set_item(key, &serde_json::to_string(&draft).unwrap_or_default())
                .unwrap_or_default(),
        }
        // A reload then finds the draft, and does not open the template or file again.
        if let (None, Ok(history)) = (has_run, window().history()) {
            let address = key.rsplit(' ').next().map(hpc_portal_shared::urls::new_job);
            history
                .replace_state_with_url(&wasm_bindgen::JsValue::NULL, "", address.as_deref())
                .ok();
        }
    });
    let start_afresh = move |_| {
        show(starter.get_value());
        is_restored.set(false);
    };
    view! {
        <p class="notice actions" hidden=move || !is_restored.get()>
            <span class="grow">"This is the script that you last had open."</span>
            <button class="button small" on:click=start_afresh>"Start afresh"</button>
        </p>
    }
}
