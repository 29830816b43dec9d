//! Rewriting a text as CommonMark, with a way back to the places in the source.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::{
    OPTIONS, formulas,
    markers::{self, Candidate, Marker},
};

#[derive(Clone)]
pub(super) struct Edit {
    span: Range<usize>,
    replacement: String,
}

impl Edit {
    pub fn new(span: Range<usize>, replacement: impl Into<String>) -> Self {
        Self { span, replacement: replacement.into() }
    }
}

pub(super) struct Rewritten {
    pub text: String,
    /// The markers, by the place in the source at which each starts.
    pub markers: HashMap<usize, Marker>,
    /// For each edit, its bytes in `text` and in the source.
    places: Vec<(Range<usize>, Range<usize>)>,
}

impl Rewritten {
    /// No two of the edits may overlap.
    fn new(source: &str, mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));

        let mut text = String::with_capacity(source.len());
        let mut places = Vec::new();
        let mut copied_to = 0;

        for Edit { span, replacement } in edits {
            if span.start < copied_to {
                continue;
            }

            text += &source[copied_to..span.start];
            copied_to = span.end;
            places.push((text.len()..text.len() + replacement.len(), span));
            text += &replacement;
        }

        text += &source[copied_to..];
        Self { text, markers: HashMap::new(), places }
    }

    /// The bytes of the source that these bytes of the rewritten text come from.
    pub fn source_span(&self, span: Range<usize>) -> Range<usize> {
        let start = self.source_offset(span.start);
        start..self.source_offset(span.end).max(start)
    }

    fn source_offset(&self, offset: usize) -> usize {
        let edits_before = self.places.partition_point(|(new, _)| new.start < offset);
        let Some((new, old)) = self.places[..edits_before].last() else { return offset };

        if offset < new.end { old.start } else { old.end + offset - new.end }
    }
}

pub(super) fn to_commonmark(source: &str) -> Rewritten {
    let candidates = markers::candidates(source);
    if candidates.is_empty() && !source.contains('$') {
        return Rewritten::new(source, Vec::new());
    }

    let survey = survey(source, &candidates);
    let mut edits = formulas::edits(source, &survey.verbatim);
    let mut markers = HashMap::new();

    for candidate in candidates.into_iter().filter(|candidate| survey.confirms(source, candidate)) {
        if let Some(marker) = candidate.marker {
            markers.insert(candidate.edits[0].span.start, marker);
        }
        edits.extend(candidate.edits);
    }

    Rewritten { markers, ..Rewritten::new(source, edits) }
}

/// What a trial parse shows of a text, in places of the source.
#[derive(Default)]
pub(super) struct Survey {
    pub verbatim: Vec<Range<usize>>,
    code: Vec<Range<usize>>,
    heading_starts: HashSet<usize>,
}

impl Survey {
    fn confirms(&self, source: &str, candidate: &Candidate) -> bool {
        let start = candidate.edits[0].span.start;
        if candidate.marker.is_some() {
            return self.heading_starts.contains(&start);
        }

        let is_tag = source[start..].starts_with('>');
        !overlaps(if is_tag { &self.code } else { &self.verbatim }, &(start..start + 1))
    }
}

/// Parses the text as if every candidate were real, to see which of them are in code.
pub(super) fn survey(source: &str, candidates: &[Candidate]) -> Survey {
    let edits = candidates.iter().flat_map(|candidate| candidate.edits.clone()).collect();
    let trial = Rewritten::new(source, edits);
    let mut survey = Survey::default();

    for (event, span) in Parser::new_ext(&trial.text, OPTIONS).into_offset_iter() {
        let span = trial.source_span(span);

        match event {
            Event::Start(Tag::Heading { .. }) => {
                survey.heading_starts.insert(span.start);
            }
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => {
                survey.code.push(span.clone());
                survey.verbatim.push(span);
            }
            Event::Start(Tag::HtmlBlock | Tag::Link { link_type: LinkType::Autolink, .. })
            | Event::InlineHtml(_) => survey.verbatim.push(span),
            _ => {}
        }
    }
    survey
}

/// Whether a span shares a byte with one of the ranges, which are in order.
pub(super) fn overlaps(ranges: &[Range<usize>], span: &Range<usize>) -> bool {
    let first_to_end_later = ranges.partition_point(|range| range.end <= span.start);
    ranges.get(first_to_end_later).is_some_and(|range| range.start < span.end)
}
