//! Small helpers for reading and changing a rendered page.

use dom_query::{Document, NodeRef, Selection};
use url::Url;

/// A selector for the fields that a person fills in.
pub const VISIBLE_FIELDS: &str =
    "input[name]:not([type=hidden], [type=submit]), textarea[name], select[name]";

/// The elements inside `parent` that match `selector`.
pub fn select<'a>(parent: &NodeRef<'a>, selector: &str) -> Vec<NodeRef<'a>> {
    Selection::from(*parent).select(selector).nodes().to_vec()
}

/// The value of an attribute, which is empty if the element lacks it.
pub fn attribute(node: &NodeRef, name: &str) -> String {
    node.attr(name).map(String::from).unwrap_or_default()
}

pub fn new_element<'a>(document: &'a Document, tag: &str, text: &str) -> NodeRef<'a> {
    let element = document.tree.new_element(tag);
    element.append_child(&document.tree.new_text(text));
    element
}

/// The address that `reference` leads to from `base`, without its fragment.
pub fn resolve(base: &Url, reference: &str) -> Option<Url> {
    let mut url = base.join(reference).ok()?;
    url.set_fragment(None);
    Some(url)
}

pub fn serialise(document: &Document) -> String {
    // A browser drops a newline at the start of a text area, so it is given one to drop.
    for area in document.select("textarea").nodes() {
        area.prepend_child(&document.tree.new_text("\n"));
    }
    document.html().into()
}
