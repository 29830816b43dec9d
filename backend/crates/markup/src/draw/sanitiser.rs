//! What an author's HTML may hold.

use std::{borrow::Cow, sync::LazyLock};

use ammonia::Builder;

use crate::is_anchor;

const ALERT_CLASSES: [&str; 5] = [
    "markdown-alert-note",
    "markdown-alert-tip",
    "markdown-alert-important",
    "markdown-alert-warning",
    "markdown-alert-caution",
];

/// The class of every call-out, and those that give one its colour and sign.
const CALL_OUT_CLASSES: [&str; 8] =
    ["admonition", "note", "tip", "question", "warning", "danger", "example", "quote"];

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder
        .rm_tags(["header", "footer", "nav", "aside", "map", "area"])
        .add_tags(["label"])
        .add_generic_attributes(["id"])
        .add_tag_attributes("a", ["download", "name"])
        .add_tag_attributes("details", ["open"])
        .add_tag_attribute_values("div", "tabindex", ["0"])
        .add_tag_attribute_values("img", "loading", ["lazy"])
        .add_allowed_classes("a", ["md-button", "md-button--primary"])
        .add_allowed_classes("blockquote", ALERT_CLASSES)
        .add_allowed_classes("details", CALL_OUT_CLASSES)
        .add_allowed_classes("div", CALL_OUT_CLASSES)
        .add_allowed_classes("div", ["cards", "footnotes", "tab", "tabbed", "table-scroll"])
        .add_allowed_classes("ol", ["annotations"])
        .add_allowed_classes("p", ["admonition-title"])
        .add_allowed_classes("td", ["centred", "number"])
        .add_allowed_classes("th", ["centred", "number"])
        .attribute_filter(|_, attribute, value| {
            let is_refused = matches!(attribute, "id" | "name") && !is_anchor(value);
            (!is_refused).then_some(Cow::Borrowed(value))
        });
    builder
});

pub(super) fn clean(html: &str) -> String {
    // The Content-Security-Policy allows no style attribute.
    let without_styles = html
        .replace(" style=\"text-align: right\">", " class=\"number\">")
        .replace(" style=\"text-align: center\">", " class=\"centred\">");

    SANITISER.clean(&without_styles).to_string()
}
