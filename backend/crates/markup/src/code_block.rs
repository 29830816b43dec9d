//! A block of code, and what its fence says of it.

use std::ops::{Range, RangeInclusive};

use crate::{Attributes, pattern};

const MAX_MARKED_RANGES: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct CodeBlock {
    pub language: String,
    pub text: String,
    pub title: Option<String>,
    /// The lines that stand out, counted from 1.
    pub marked_lines: Vec<RangeInclusive<usize>>,
    /// The number of the first line, if the lines are numbered.
    pub first_line_number: Option<usize>,
    /// For each annotation, the index of the line that it is about, and its own number.
    pub annotations: Vec<(usize, usize)>,
}

impl CodeBlock {
    /// `info` follows the fence: `bash title="job.sh" hl_lines="2 4-6"`, or the like in braces.
    pub fn new(info: &str, text: String) -> Self {
        let info = info.trim();
        let name_end = info.find([' ', ',', '{']).unwrap_or(info.len());
        let (name, options) =
            if info[..name_end].contains('=') { ("", info) } else { info.split_at(name_end) };

        let options = options.trim().trim_start_matches('{').trim_end_matches('}');
        let (attributes, _) = Attributes::read_leniently(options);
        let class = attributes.classes.first().map_or("", String::as_str);
        let language = if name.is_empty() { class } else { name.trim_start_matches('.') };

        let marked = attributes.get("hl_lines").unwrap_or_default().split([' ', ',']);
        let numbering = attributes.get("linenums").and_then(|value| value.split(' ').next());

        Self {
            language: language.to_lowercase(),
            text,
            title: attributes.get("title").map(str::to_owned),
            marked_lines: marked.filter_map(line_range).take(MAX_MARKED_RANGES).collect(),
            first_line_number: numbering
                .and_then(|first| first.parse::<u32>().ok())
                .map(|first| first as usize),
            annotations: Vec::new(),
        }
    }

    /// Takes the comments such as `# (1)!` out of the code, for a list of `count` notes below it.
    pub(crate) fn take_annotations(&mut self, count: usize) {
        let mut text = String::new();

        for (index, line) in self.text.split_inclusive('\n').enumerate() {
            match find_annotation(line) {
                Some((number, span)) if (1..=count).contains(&number) => {
                    self.annotations.push((index, number));
                    text += &line[..span.start];
                    text += &line[span.end..];
                }
                _ => text += line,
            }
        }
        self.text = text;
    }
}

/// The number of the annotation that ends a line, and the bytes that it takes.
fn find_annotation(line: &str) -> Option<(usize, Range<usize>)> {
    let whole_comment = pattern!(
        r" *(?:(?:#|//|--|!|%|;|/\*|<!--) *\(([0-9]{1,3})\)! *(?:\*/|-->)?|# *\(([0-9]{1,3})\)) *$"
    );
    let end_of_comment = pattern!(r" *\(([0-9]{1,3})\)! *$");
    let line = line.trim_end_matches('\n');

    let found = whole_comment.captures(line).or_else(|| end_of_comment.captures(line))?;
    Some((found.get(1).or(found.get(2))?.as_str().parse().ok()?, found.get(0)?.range()))
}

fn line_range(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}
