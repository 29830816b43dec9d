//! An author's HTML as a tree, within limits. Libraries that take HTML have none: their time grows
//! with the square of its depth, and some recurse once for each level.

use std::cell::Cell;

use dom_query::{Document, NodeData, NodeId};
use html5ever::{ParseOpts, tendril::TendrilSink, tree_builder::Tracer};

const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 300_000;
const MAX_ATTRIBUTES: usize = 200;
/// The parser is asked how deep it is after this many bytes.
const STEP: usize = 512;
/// What an attribute weighs beside its value.
const ATTRIBUTE_BYTES: usize = 8;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooIntricate {
    #[error("its HTML nests more than {MAX_DEPTH} deep; close its tags")]
    Depth,
    #[error("its HTML has more than 300,000 elements and texts; split it")]
    Nodes,
    #[error("one of its HTML tags has more than {MAX_ATTRIBUTES} attributes")]
    Attributes,
    #[error("its HTML leaves a long tag open across many paragraphs; close it")]
    Copies,
}

pub fn parse(html: &str) -> Result<Document, TooIntricate> {
    if most_attributes(html) > MAX_ATTRIBUTES {
        return Err(TooIntricate::Attributes);
    }

    let most_weight = html.len() * 8 + (64 << 10);
    let mut parser = html5ever::parse_document(Document::default(), ParseOpts::default());
    let mut measure_at = 1000;
    let mut rest = html;

    while !rest.is_empty() {
        let (step, after) = rest.split_at(rest.ceil_char_boundary(STEP));
        parser.process(step.into());
        rest = after;

        let builder = &parser.tokenizer.sink;
        let document = &builder.sink;
        document.errors.borrow_mut().clear();

        // The parser holds each open element, and those that format text a second time.
        let held = Counter::default();
        builder.trace_handles(&held);
        if held.0.get() > MAX_DEPTH * 2 + 4 {
            return Err(TooIntricate::Depth);
        }

        let nodes = document.tree.len();
        if nodes > MAX_NODES {
            return Err(TooIntricate::Nodes);
        }
        if nodes > measure_at {
            measure(document, most_weight)?;
            measure_at = nodes * 2;
        }
    }

    let document = parser.finish();
    measure(&document, most_weight)?;
    Ok(document)
}

/// What a reader sees of it.
pub fn text(html: &str) -> Result<String, TooIntricate> {
    let document = parse(html)?;
    document.select("script, style").remove();
    Ok(document.text().to_string())
}

#[derive(Default)]
struct Counter(Cell<usize>);

impl Tracer for Counter {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.set(self.0.get() + 1);
    }
}

/// An open `<a>` or `<b>` is copied into each later paragraph, so attributes can outweigh the source.
fn measure(document: &Document, most_weight: usize) -> Result<(), TooIntricate> {
    let mut weight = 0;
    let mut waiting = vec![(document.root(), 0)];

    while let Some((node, depth)) = waiting.pop() {
        // The parser puts `<html>` and `<body>` above all, and a text is below its element.
        if depth > MAX_DEPTH + 3 {
            return Err(TooIntricate::Depth);
        }
        waiting.extend(node.children_it(false).map(|child| (child, depth + 1)));

        node.query_or((), |found| {
            if let NodeData::Element(element) = &found.data {
                let values = element.attrs.iter().map(|attribute| attribute.value.len());
                weight += values.map(|length| length + ATTRIBUTE_BYTES).sum::<usize>();

                let contents = element.template_contents;
                waiting.extend(contents.map(|id| (document.tree.get_unchecked(&id), depth + 1)));
            }
        });
    }

    if weight > most_weight { Err(TooIntricate::Copies) } else { Ok(()) }
}

/// In any one tag. The parser compares each attribute with all before it, and shows no tag until it ends.
fn most_attributes(html: &str) -> usize {
    let mut most = 0;
    let mut rest = html;

    while let Some((_, after)) = rest.split_once('<') {
        rest = after;
        if !rest.starts_with(|first: char| first.is_ascii_alphabetic()) {
            continue;
        }

        let mut count = 0;
        let is_gap = |sign: char| sign.is_ascii_whitespace() || sign == '/';
        while let Some(at) = rest.find(|sign| is_gap(sign) || sign == '=' || sign == '>') {
            rest = &rest[at..];
            if rest.starts_with('>') {
                break;
            }
            if let Some(value) = rest.strip_prefix('=') {
                rest = after_value(value.trim_ascii_start());
            }
            rest = rest.trim_start_matches(is_gap);
            count += 1;
        }
        most = most.max(count);
    }
    most
}

fn after_value(value: &str) -> &str {
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split_once(quote).map_or("", |(_, after)| after),
        _ => value.trim_start_matches(|sign: char| !sign.is_ascii_whitespace() && sign != '>'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_make_much_of_little_is_refused() {
        let copied = format!("<p><a href={}>{}", "x".repeat(5000), "<p>a".repeat(500));
        for (html, why) in [
            ("<div>".repeat(101) + "a", TooIntricate::Depth),
            ("<div>".repeat(200_000), TooIntricate::Depth),
            ("<div><!-- </div> -->".repeat(1000), TooIntricate::Depth),
            ("<form><div></form>".repeat(80), TooIntricate::Depth),
            ("<template>".repeat(110), TooIntricate::Depth),
            (format!("<p title='>'{}>", " a".repeat(201)), TooIntricate::Attributes),
            (copied, TooIntricate::Copies),
        ] {
            assert_eq!(parse(&html).err(), Some(why), "{html:.60}");
        }
    }

    #[test]
    fn tags_that_need_no_end_and_long_values_are_no_trouble() {
        for html in [
            "<div>".repeat(100) + "a",
            "<ul>".to_owned() + &"<li><p>é<br>".repeat(1000),
            format!("<img alt='{}' src={}>", "a ".repeat(500), "a/".repeat(500)),
        ] {
            assert_eq!(parse(&html).err(), None, "{html:.60}");
        }
    }
}
