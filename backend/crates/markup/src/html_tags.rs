//! Finding tags and attributes in an author's HTML, with their places in it.
//!
//! This is for links and anchors. Only the sanitiser decides what is safe.

use std::ops::Range;

pub use crate::parse::tags::is_known;
use crate::pattern;

pub struct HtmlTag<'a> {
    /// In lower case.
    pub name: String,
    pub is_end: bool,
    pub span: Range<usize>,
    source: &'a str,
}

pub struct HtmlAttribute {
    pub value: String,
    /// The bytes of the value, with its quotes.
    pub span: Range<usize>,
}

/// The tags in a piece of HTML, but for those in comments.
pub fn tags(html: &str) -> impl Iterator<Item = HtmlTag<'_>> {
    let tag = pattern!(r#"(?s)<!--.*?(?:-->|$)|<(/?)([A-Za-z][A-Za-z0-9-]*)(?:[ \t\n/][^<>]*)?>"#);

    tag.captures_iter(html).filter_map(|found| {
        let whole = found.get(0)?;
        Some(HtmlTag {
            name: found.get(2)?.as_str().to_ascii_lowercase(),
            is_end: !found[1].is_empty(),
            span: whole.range(),
            source: whole.as_str(),
        })
    })
}

impl HtmlTag<'_> {
    pub fn attribute(&self, name: &str) -> Option<HtmlAttribute> {
        let pair = pattern!(r#"[ \t\n]([A-Za-z-]+)(?: *= *("[^"]*"|'[^']*'|[^ \t\n>]+))?"#);
        let mut pairs = pair.captures_iter(self.source);
        let found = pairs.find(|found| found[1].eq_ignore_ascii_case(name))?;

        let name_end = found.get(1)?.end();
        let span = found.get(2).map_or(name_end..name_end, |value| value.range());
        let written = self.source[span.clone()].trim_matches(['"', '\'']);

        Some(HtmlAttribute {
            value: html_escape::decode_html_entities(written).into_owned(),
            span: self.span.start + span.start..self.span.start + span.end,
        })
    }

    /// The id by which a link can lead here.
    pub fn anchor(&self) -> Option<String> {
        let name = || self.attribute("name").filter(|_| self.name == "a");
        self.attribute("id").or_else(name).map(|attribute| attribute.value)
    }

    /// The address of a link or a picture.
    pub fn address(&self) -> Option<HtmlAttribute> {
        match self.name.as_str() {
            "a" => self.attribute("href"),
            "img" => self.attribute("src"),
            _ => None,
        }
    }
}
