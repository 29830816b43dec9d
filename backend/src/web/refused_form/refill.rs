//! Puts what was typed, and why it was refused, into a page that has been rendered.

use std::collections::{HashMap, HashSet};

use axum::http::Uri;
use dom_query::{Document, NodeRef, Selection};
use url::Url;

use super::PAGE_FIELD;
use crate::failure::Failure;

const MESSAGE_ID: &str = "refusal";
const TYPED_FIELDS: &str =
    "input[name]:not([type=hidden], [type=submit]), textarea[name], select[name]";
/// These mean nothing to the person who sent the form.
const UNSEEN_FIELDS: [&str; 7] =
    ["csrf_token", "key", "version", "seen", "closed", "action", PAGE_FIELD];
const MAX_LISTED: usize = 50;

pub struct Submission {
    pub is_post: bool,
    pub action: Uri,
    pub fields: Vec<(String, String)>,
}

impl Submission {
    pub fn first(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// `None` when a query came from no form on this page.
pub fn form(page: &str, address: &Uri, sent: &Submission, error: &Failure) -> Option<String> {
    let document = Document::from(page);
    let here = resolve(&Url::parse("http://portal/").ok()?, &address.to_string())?;
    let message = message(&document, error);

    match find_form(&document, &here, sent) {
        Some(form) => {
            fill(&document, &form, sent);
            explain(&form, &message, error.field);
        }
        None if sent.is_post => {
            let main = *document.select("main").nodes().first()?;
            if let Some(list) = list_of_typed(&document, sent) {
                main.prepend_child(&list);
            }
            main.prepend_child(&message);
        }
        None => return None,
    }

    if sent.is_post {
        anchor(&document, &here, address);
    }
    Some(serialise(&document))
}

/// For when the form's page cannot be shown, as after a sign-in has ended.
pub fn error_page(page: &str, sent: &Submission) -> String {
    let document = Document::from(page);
    if let Some(list) = list_of_typed(&document, sent)
        && let Some(actions) = document.select("main .actions").nodes().first()
    {
        actions.insert_before(&list);
    }
    serialise(&document)
}

fn resolve(base: &Url, reference: &str) -> Option<Url> {
    let mut url = base.join(reference).ok()?;
    url.set_fragment(None);
    Some(url)
}

fn attribute(node: &NodeRef, name: &str) -> String {
    node.attr(name).map(String::from).unwrap_or_default()
}

/// Of the forms that lead where this one was sent, the one with most of its fields and hidden values.
fn find_form<'a>(document: &'a Document, here: &Url, sent: &Submission) -> Option<NodeRef<'a>> {
    let action = resolve(here, &sent.action.to_string())?;
    let names: HashSet<&str> = sent.fields.iter().map(|(name, _)| name.as_str()).collect();
    let pairs: HashSet<&(String, String)> = sent.fields.iter().collect();

    let leads_there = |form: &NodeRef| {
        let form = Selection::from(*form);
        let is_post = form.is("[method=post]");
        let own = form.attr("action").unwrap_or_default();
        let buttons = form.select("[formaction]");
        let others = buttons.nodes().iter().filter_map(|button| button.attr("formaction"));
        let mut targets = others.chain([own]).filter_map(|target| resolve(here, &target));

        if sent.is_post {
            return is_post && targets.any(|target| target == action);
        }
        let fields = form.select(TYPED_FIELDS);
        let has_a_field =
            fields.nodes().iter().any(|field| names.contains(attribute(field, "name").as_str()));
        !is_post && has_a_field && targets.any(|target| target.path() == action.path())
    };
    let likeness = |form: &NodeRef| {
        let fixed = Selection::from(*form).select("input[type=hidden], button[name]");
        let fixed =
            fixed.nodes().iter().map(|field| (attribute(field, "name"), attribute(field, "value")));
        let typed = Selection::from(*form).select(TYPED_FIELDS);
        let typed = typed.nodes().iter().map(|field| attribute(field, "name"));

        fixed.filter(|pair| pairs.contains(pair)).count()
            + typed.filter(|name| names.contains(name.as_str())).count()
    };

    let forms = document.select("main form");
    forms.nodes().iter().rev().copied().filter(leads_there).max_by_key(likeness)
}

fn fill(document: &Document, form: &NodeRef, sent: &Submission) {
    // The body was never read, so the form stays as the page has it.
    if sent.fields.is_empty() {
        return;
    }

    let pairs: HashSet<&(String, String)> = sent.fields.iter().collect();
    let mut values: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, value) in sent.fields.iter().rev() {
        values.entry(name).or_default().push(value);
    }
    let set_flag = |node: &NodeRef, flag: &str, name: &str, value: String| {
        if pairs.contains(&(name.to_owned(), value)) {
            node.set_attr(flag, "");
        } else {
            node.remove_attr(flag);
        }
    };

    // Hidden fields stay as they were sent, so that a write still names the version it was made from.
    let fields = Selection::from(*form).select("input[name], textarea[name], select[name]");
    for field in fields.nodes() {
        let name = attribute(field, "name");

        if name == "csrf_token" || field.is("[type=file], [type=password], [type=submit]") {
            continue;
        } else if field.is("[type=checkbox], [type=radio]") {
            let value = field.attr("value").map_or("on".to_owned(), String::from);
            set_flag(field, "checked", &name, value);
        } else if field.is("select") {
            for option in Selection::from(*field).select("option").nodes() {
                let value = option.attr("value").unwrap_or_else(|| option.text());
                set_flag(option, "selected", &name, value.into());
            }
        } else if let Some(value) = values.get_mut(name.as_str()).and_then(Vec::pop) {
            if field.is("textarea") {
                field.remove_children();
                field.append_child(&document.tree.new_text(value));
            } else {
                field.set_attr("value", value);
            }
        }
    }
}

fn message<'a>(document: &'a Document, error: &Failure) -> NodeRef<'a> {
    let others = error.problems.iter().map(|problem| problem.message.as_str());
    let others = others.filter(|message| *message != error.message);
    let sentences: Vec<&str> = std::iter::once(error.message.as_str()).chain(others).collect();

    let message = element(document, "p", &sentences.join(" "));
    message.set_attr("id", MESSAGE_ID);
    message.set_attr("class", "notice error refusal");
    message.set_attr("role", "alert");
    message
}

/// Shows the message beside the field that it is about, and moves the focus there.
fn explain(form: &NodeRef, message: &NodeRef, field_name: Option<&str>) {
    let fields = Selection::from(*form).select(TYPED_FIELDS);
    let field = match (field_name, fields.nodes()) {
        (Some(name), all) => all.iter().find(|field| attribute(field, "name") == name),
        (None, [only]) => Some(only),
        (None, _) => None,
    };

    let focused = field.unwrap_or(message);
    focused.set_attr("autofocus", "");
    if let Some(field) = field {
        field.set_attr("aria-invalid", "true");
        field.set_attr("aria-describedby", MESSAGE_ID);
    } else {
        message.set_attr("tabindex", "-1");
    }

    // An island finds its parts by their order, so there the message comes last.
    let is_in_island = form.ancestors_it(None).any(|outer| outer.is("leptos-island"));
    let row =
        field.and_then(|field| field.ancestors_it(None).find(|outer| outer.is("form.stack > *")));
    match row {
        Some(row) if !is_in_island => row.insert_after(message),
        _ => form.append_child(message),
    }

    for details in message.ancestors(None).into_iter().filter(|outer| outer.is("details")) {
        details.set_attr("open", "");
    }
}

fn list_of_typed<'a>(document: &'a Document, sent: &Submission) -> Option<NodeRef<'a>> {
    let typed = sent.fields.iter();
    let typed =
        typed.filter(|(name, value)| !value.is_empty() && !UNSEEN_FIELDS.contains(&name.as_str()));
    let mut typed = typed.take(MAX_LISTED).peekable();
    typed.peek()?;

    let list = document.tree.new_element("dl");
    for (name, value) in typed {
        list.append_child(&element(document, "dt", name));
        list.append_child(&element(document, "dd", value));
    }

    let section = document.tree.new_element("section");
    section.set_attr("class", "typed");
    section.append_child(&element(document, "h2", "What you sent"));
    section.append_child(&list);
    Some(section)
}

/// The page is shown at the address that the form was sent to. This keeps its own links working.
fn anchor(document: &Document, here: &Url, address: &Uri) {
    let page = address.to_string();
    document.select("body").set_attr("data-address", &page);

    for link in document.select("a[href^='?']").nodes() {
        link.set_attr("href", &format!("{}{}", here.path(), attribute(link, "href")));
    }
    for form in document.select("main form").nodes() {
        let action = attribute(form, "action");
        if action.starts_with('?') {
            form.set_attr("action", &format!("{}{action}", here.path()));
        } else if !action.starts_with('/') {
            form.set_attr("action", &format!("{page}{action}"));
        }

        if form.is("[method=post]") {
            let field = document.tree.new_element("input");
            field.set_attr("type", "hidden");
            field.set_attr("name", PAGE_FIELD);
            field.set_attr("value", &page);
            form.append_child(&field);
        }
    }
}

fn element<'a>(document: &'a Document, tag: &str, text: &str) -> NodeRef<'a> {
    let element = document.tree.new_element(tag);
    element.append_child(&document.tree.new_text(text));
    element
}

fn serialise(document: &Document) -> String {
    // A browser drops a newline at the start of a text area, so it is given one to drop.
    for area in document.select("textarea").nodes() {
        area.prepend_child(&document.tree.new_text("\n"));
    }
    document.html().into()
}
