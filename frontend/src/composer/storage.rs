//! Drafts, kept in the browser so that they outlive a reload, a sign-in, a second tab and the
//! opening of another script.

use hpc_portal_shared::urls;
use leptos::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::JsValue;
use web_sys::{Storage, js_sys::Math};

use super::State;

/// The item of the tab's storage that holds the last key that the tab was given.
const LAST_KEY_ITEM: &str = "draft key";
const FIELD_COUNT: usize = 3;

/// The script, the directory and the arguments. Drafts of the first release have no arguments.
type Draft = Vec<String>;

/// The drafts that were not submitted, oldest first, each with the id of the page that wrote it.
type UnsentDrafts = Vec<(String, Draft)>;

/// An item of the browser's storage.
#[derive(Clone, Copy)]
enum Slot {
    /// The draft that was last shown, in any tab.
    Last,
    Unsent,
    /// The id of this tab's page, by which a reload finds its own draft.
    PageId,
}

#[derive(Clone, Copy)]
pub(super) struct Drafts {
    state: State,
    /// The drafts' name in the browser's storage. It ends with the system's.
    key: StoredValue<Option<String>>,
    page_id: StoredValue<String>,
    /// The draft that the server sent with the page.
    opened: StoredValue<Draft>,
    /// The draft that can be had again elsewhere, because it was just opened or was sent.
    safe: StoredValue<Option<Draft>>,
    is_restored: RwSignal<bool>,
    aside_count: RwSignal<usize>,
}

impl Drafts {
    /// Starts to save each change. `is_fresh` says that the page holds only the starter script,
    /// which a kept draft then replaces.
    pub fn start(state: State, key: Option<String>, is_fresh: bool) -> Self {
        let opened = untrack(|| shown_draft(state));
        let drafts = Self {
            state,
            key: StoredValue::new(key),
            page_id: StoredValue::new(String::new()),
            safe: StoredValue::new(Some(opened.clone())),
            opened: StoredValue::new(opened),
            is_restored: RwSignal::new(false),
            aside_count: RwSignal::new(0),
        };

        Effect::new(move |has_run: Option<()>| {
            if has_run.is_none() {
                untrack(|| drafts.open(is_fresh));
            }
            drafts.save(shown_draft(state), drafts.aside());
        });
        drafts
    }

    fn open(self, is_fresh: bool) {
        self.recall_key();
        self.restore(is_fresh);

        self.page_id.set_value(Math::random().to_string());
        self.write(Slot::PageId, &self.page_id.get_value());

        self.reset_address();
    }

    /// Stores the key in the tab, or takes it from there. A form that comes back after its sign-in
    /// has ended is given no key, but its draft must be kept.
    fn recall_key(self) -> Option<()> {
        let tab = window().session_storage().ok()??;
        match self.key.get_value() {
            Some(key) => tab.set_item(LAST_KEY_ITEM, &key).ok()?,
            None => self.key.set_value(tab.get_item(LAST_KEY_ITEM).ok()?),
        }
        Some(())
    }

    /// Decides which draft the page starts with, and takes that one out of the unsent drafts.
    fn restore(self, is_fresh: bool) {
        let opened = self.opened.get_value();
        let last: Option<Draft> = self.read(Slot::Last).map(with_all_fields);
        // The first release kept only the last draft.
        let only_last = || last.iter().map(|draft| (String::new(), draft.clone())).collect();
        let mut unsent: UnsentDrafts = self.read(Slot::Unsent).unwrap_or_else(only_last);

        let stored = self.draft_before_reload(&unsent).or(last.as_ref());
        let draft = match stored {
            Some(stored) if is_fresh => stored.clone(),
            _ => opened.clone(),
        };
        if draft != opened {
            self.show(&draft);
            self.is_restored.set(true);
        }

        // A form that has come back was not sent after all.
        let has_come_back = !is_fresh && last.as_ref() == Some(&opened);
        let is_unsent = has_come_back || unsent.iter().any(|(_, other)| *other == draft);
        unsent.retain(|(_, other)| *other != draft);

        self.safe.set_value(if is_unsent { None } else { Some(draft) });
        self.write(Slot::Unsent, &unsent);
    }

    /// The unsent draft of the page that this tab showed before.
    fn draft_before_reload(self, unsent: &UnsentDrafts) -> Option<&Draft> {
        let earlier_id: String = self.read(Slot::PageId)?;
        let (_, draft) = unsent.iter().find(|(page_id, _)| *page_id == earlier_id)?;
        Some(draft)
    }

    /// Leaves only the system in the page's address. A reload then finds the draft, and does not
    /// open the template or file again.
    fn reset_address(self) -> Option<()> {
        let key = self.key.get_value()?;
        let system = key.rsplit(' ').next()?;

        let history = window().history().ok()?;
        history.replace_state_with_url(&JsValue::NULL, "", Some(&urls::new_job(system))).ok()
    }

    /// The unsent drafts of other pages.
    fn aside(self) -> UnsentDrafts {
        let mut unsent: UnsentDrafts = self.read(Slot::Unsent).unwrap_or_default();
        unsent.retain(|(page_id, _)| *page_id != self.page_id.get_value());
        unsent
    }

    fn save(self, draft: Draft, mut aside: UnsentDrafts) {
        self.aside_count.set(aside.len());
        self.write(Slot::Last, &draft);

        if self.safe.get_value().as_ref() != Some(&draft) {
            aside.push((self.page_id.get_value(), draft));
        }
        self.write(Slot::Unsent, &aside);
    }

    fn current(self) -> Draft {
        untrack(|| shown_draft(self.state))
    }

    /// Notes that the draft can be had again elsewhere, as it can once the form is sent.
    pub fn mark_as_safe(self) {
        self.safe.set_value(Some(self.current()));
        self.save(self.current(), self.aside());
    }

    fn start_afresh(self) {
        self.show(&self.opened.get_value());
        self.mark_as_safe();
        self.is_restored.set(false);
    }

    /// Shows the newest draft that was put aside. The one that it replaces goes to the back, so
    /// that each draft comes in turn.
    fn bring_back(self) {
        let mut aside = self.aside();
        let Some((_, draft)) = aside.pop() else { return };
        if self.safe.get_value() != Some(self.current()) {
            aside.insert(0, (String::new(), self.current()));
        }

        self.show(&draft);
        self.save(draft, aside);

        // This notice tells of the script that has just been replaced.
        if let Some(notice) = document().get_element_by_id("opened-from") {
            notice.remove();
        }
    }

    pub fn notices(self) -> impl IntoView {
        let by_count = move |singular: &'static str, plural: &'static str| {
            move || if self.aside_count.get() > 1 { plural } else { singular }
        };
        let aside_text = by_count(
            "A draft that you had not submitted is put aside.",
            "Several drafts that you had not submitted are put aside.",
        );
        let discard = move |_| self.save(self.current(), UnsentDrafts::new());

        view! {
            <p class="notice actions" hidden=move || !self.is_restored.get()>
                <span class="grow">"This is the script that you last had open."</span>
                <button class="button small" on:click=move |_| self.start_afresh()>
                    "Start afresh"
                </button>
            </p>
            <p class="notice actions" hidden=move || self.aside_count.get() == 0>
                <span class="grow">{aside_text}</span>
                <button class="button small" on:click=move |_| self.bring_back()>
                    {by_count("Bring it back", "Bring the next one back")}
                </button>
                <button class="button small" on:click=discard>
                    {by_count("Discard it", "Discard them all")}
                </button>
            </p>
        }
    }

    fn show(self, draft: &Draft) {
        for (field, text) in fields(self.state).into_iter().zip(draft) {
            field.set(text.clone());
        }
    }

    /// The storage that holds a slot, and the slot's name in it.
    fn locate(self, slot: Slot) -> Option<(Storage, String)> {
        let (storage, suffix) = match slot {
            Slot::Last => (window().local_storage(), ""),
            Slot::Unsent => (window().local_storage(), " unsent"),
            Slot::PageId => (window().session_storage(), ""),
        };

        let storage = storage.ok()??;
        let name = self.key.get_value()? + suffix;
        Some((storage, name))
    }

    fn read<T: DeserializeOwned>(self, slot: Slot) -> Option<T> {
        let (storage, name) = self.locate(slot)?;
        let json = storage.get_item(&name).ok()??;
        serde_json::from_str(&json).ok()
    }

    /// Stores a value. A full or closed storage only means that the draft is not kept.
    fn write(self, slot: Slot, value: &impl Serialize) {
        let Some((storage, name)) = self.locate(slot) else { return };
        let Ok(json) = serde_json::to_string(value) else { return };
        storage.set_item(&name, &json).ok();
    }
}

fn fields(state: State) -> [RwSignal<String>; FIELD_COUNT] {
    [state.script, state.directory, state.arguments]
}

fn shown_draft(state: State) -> Draft {
    fields(state).iter().map(|field| field.get()).collect()
}

fn with_all_fields(mut draft: Draft) -> Draft {
    draft.resize(FIELD_COUNT, String::new());
    draft
}
