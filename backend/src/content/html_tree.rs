//! An author's HTML as a tree, within limits. Libraries that take HTML have none: their time grows
//! with the square of its depth, and some recurse once for each level.

use std::cell::Cell;

use dom_query::{Document, NodeData, NodeId};
use html5ever::{ParseOpts, tendril::TendrilSink, tree_builder::Tracer};

const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 300_000;
const MAX_ATTRIBUTES: usize = 200;
/// The parser is asked how deep it is after this many bytes.
const STEP_BYTES: usize = 512;
/// What an attribute weighs beside its value.
const ATTRIBUTE_BYTES: usize = 8;
/// The tree is first measured when it has more nodes than this, and again each time that it
/// doubles.
const MIN_MEASURED_NODES: usize = 1000;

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
    if max_attributes_in_a_tag(html) > MAX_ATTRIBUTES {
        return Err(TooIntricate::Attributes);
    }

    let max_weight = html.len() * 8 + (64 << 10);
    let mut parser = html5ever::parse_document(Document::default(), ParseOpts::default());
    let mut next_check_at = MIN_MEASURED_NODES;
    let mut rest = html;

    while !rest.is_empty() {
        let (step, after) = rest.split_at(rest.ceil_char_boundary(STEP_BYTES));
        parser.process(step.into());
        rest = after;

        let builder = &parser.tokenizer.sink;
        let document = &builder.sink;
        document.errors.borrow_mut().clear();

        // The parser holds each open element, and those that format text a second time.
        let handles = HandleCounter::default();
        builder.trace_handles(&handles);
        if handles.0.get() > MAX_DEPTH * 2 + 4 {
            return Err(TooIntricate::Depth);
        }

        let nodes = document.tree.len();
        if nodes > MAX_NODES {
            return Err(TooIntricate::Nodes);
        }
        if nodes > next_check_at {
            check_size(document, max_weight)?;
            next_check_at = nodes * 2;
        }
    }

    let document = parser.finish();
    check_size(&document, max_weight)?;
    Ok(document)
}

/// The text that a reader sees of the HTML.
pub fn text(html: &str) -> Result<String, TooIntricate> {
    let document = parse(html)?;
    document.select("script, style").remove();
    Ok(document.text().to_string())
}

#[derive(Default)]
struct HandleCounter(Cell<usize>);

impl Tracer for HandleCounter {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.set(self.0.get() + 1);
    }
}

/// Checks the tree's depth, and the weight of its attributes. An open `<a>` or `<b>` is copied into
/// each later paragraph, so attributes can outweigh the source.
fn check_size(document: &Document, max_weight: usize) -> Result<(), TooIntricate> {
    let mut weight = 0;
    let mut stack = vec![(document.root(), 0)];

    while let Some((node, depth)) = stack.pop() {
        // The parser puts `<html>` and `<body>` above all, and a text is below its element.
        if depth > MAX_DEPTH + 3 {
            return Err(TooIntricate::Depth);
        }
        stack.extend(node.children_it(false).map(|child| (child, depth + 1)));

        node.query_or((), |tree_node| {
            if let NodeData::Element(element) = &tree_node.data {
                let lengths = element.attrs.iter().map(|attribute| attribute.value.len());
                weight += lengths.map(|length| length + ATTRIBUTE_BYTES).sum::<usize>();

                if let Some(contents) = element.template_contents {
                    stack.push((document.tree.get_unchecked(&contents), depth + 1));
                }
            }
        });
    }

    if weight > max_weight {
        return Err(TooIntricate::Copies);
    }
    Ok(())
}

/// The most attributes that any one tag has. They are counted beforehand, because the parser
/// compares each attribute with all before it, and shows no tag until it ends.
fn max_attributes_in_a_tag(html: &str) -> usize {
    let mut max_count = 0;
    let mut rest = html;

    while let Some((_, after)) = rest.split_once('<') {
        rest = after;

        if rest.starts_with(|first: char| first.is_ascii_alphabetic()) {
            let (count, after_attributes) = count_attributes(rest);
            max_count = max_count.max(count);
            rest = after_attributes;
        }
    }
    max_count
}

/// Counts the attributes of the tag whose name starts `rest`, and returns what follows them too.
fn count_attributes(mut rest: &str) -> (usize, &str) {
    let is_gap = |sign: char| sign.is_ascii_whitespace() || sign == '/';
    let mut count = 0;

    while let Some(name_end) = rest.find(|sign| is_gap(sign) || sign == '=' || sign == '>') {
        rest = &rest[name_end..];
        if rest.starts_with('>') {
            break;
        }

        if let Some(value) = rest.strip_prefix('=') {
            rest = skip_value(value.trim_ascii_start());
        }
        rest = rest.trim_start_matches(is_gap);
        count += 1;
    }
    (count, rest)
}

/// Returns what follows the attribute's value with which `text` starts.
fn skip_value(text: &str) -> &str {
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split_once(quote).map_or("", |(_, after)| after),
        _ => text.trim_start_matches(|sign: char| !sign.is_ascii_whitespace() && sign != '>'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_make_much_of_little_is_refused() {
        let copied = format!("<p><a href={}>{}", "x".repeat(5000), "<p>a".repeat(500));
        let cases = [
            ("<div>".repeat(101) + "a", TooIntricate::Depth),
            ("<div>".repeat(200_000), TooIntricate::Depth),
            ("<div><!-- </div> -->".repeat(1000), TooIntricate::Depth),
            ("<form><div></form>".repeat(80), TooIntricate::Depth),
            ("<template>".repeat(110), TooIntricate::Depth),
            (format!("<p title='>'{}>", " a".repeat(201)), TooIntricate::Attributes),
            (copied, TooIntricate::Copies),
        ];

        for (html, refusal) in cases {
            assert_eq!(parse(&html).err(), Some(refusal), "{html:.60}");
        }
    }

    #[test]
    fn tags_that_need_no_end_and_long_values_are_no_trouble() {
        let cases = [
            "<div>".repeat(100) + "a",
            "<ul>".to_owned() + &"<li><p>é<br>".repeat(1000),
            format!("<img alt='{}' src={}>", "a ".repeat(500), "a/".repeat(500)),
        ];

        for html in cases {
            assert_eq!(parse(&html).err(), None, "{html:.60}");
        }
    }
}
