//! The part of a page that shows why it was found.

use std::ops::Range;

use crate::{
    caseless::{Caseless, Start},
    matcher::Matcher,
};

const MAX_CHARACTERS: usize = 200;
/// How much of the text an excerpt shows before its first match.
const LEAD_BYTES: usize = 60;

// A query may cost only so much on a huge page: this much of it is scanned, and this much stemmed.
const MAX_SCANNED_BYTES: usize = 256 << 10;
const MAX_STEMMED_BYTES: usize = 8 << 10;
/// How many words that start with one stem are considered.
const MAX_OCCURRENCES_PER_STEM: usize = 32;

pub struct Excerpt {
    pub html: String,
    /// Where in the page's text its first match is.
    pub match_offset: Option<usize>,
}

/// A word of the text that starts with one of the query's stems.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    offset: usize,
    stem_index: usize,
}

pub fn find(text: &str, matcher: &Matcher) -> Excerpt {
    let scanned = &text[..text.floor_char_boundary(MAX_SCANNED_BYTES)];

    // Going through a whole page costs more than the search did, so the likeliest part comes first.
    let likeliest = match matcher.starts() {
        [start] => first_matching_part(scanned, start, matcher),
        starts => likeliest_part(scanned, starts),
    };
    if let Some(part) = likeliest {
        let excerpt = mark_matches(text, part, matcher);
        if excerpt.match_offset.is_some() {
            return excerpt;
        }
    }

    let opening = &text[..text.floor_char_boundary(MAX_STEMMED_BYTES)];
    let first_match = matcher.find_in(opening).next();
    let part = whole_words_round(text, first_match.map_or(0, |place| place.start));
    mark_matches(text, part, matcher)
}

fn mark_matches(text: &str, part: Range<usize>, matcher: &Matcher) -> Excerpt {
    let shown = text[part.clone()].trim_end();
    let mut html = String::with_capacity(2 * MAX_CHARACTERS);
    let mut match_offset = None;
    let mut written = 0;

    if part.start > 0 {
        html.push('…');
    }

    for place in matcher.find_all_in(shown) {
        match_offset.get_or_insert(part.start + place.start);
        html_escape::encode_quoted_attribute_to_string(&shown[written..place.start], &mut html);
        written = place.end;

        // A word has only letters and digits.
        html.extend(["<mark>", &shown[place], "</mark>"]);
    }
    html_escape::encode_quoted_attribute_to_string(&shown[written..], &mut html);

    if !text[part.end..].trim_start().is_empty() {
        html.push('…');
    }
    Excerpt { html, match_offset }
}

/// The whole words round the first word that has this start and matches.
fn first_matching_part(text: &str, start: &Start, matcher: &Matcher) -> Option<Range<usize>> {
    let caseless = Caseless::new(text);
    let mut offsets = caseless.word_offsets(start).take(MAX_OCCURRENCES_PER_STEM);
    let offset = offsets.find(|offset| matcher.match_at(text, *offset).is_some())?;

    Some(whole_words_round(text, offset))
}

/// The whole words round the place where the most of the starts stand together.
fn likeliest_part(text: &str, starts: &[Start]) -> Option<Range<usize>> {
    let occurrences = find_occurrences(text, starts);

    // Of equals `max_by_key` takes the last, and the first in the text is wanted.
    let indexes = (0..occurrences.len()).rev();
    let best = indexes.max_by_key(|index| count_stems_near_first(&occurrences[*index..]))?;

    Some(whole_words_round(text, occurrences[best].offset))
}

/// The words that have one of the starts, in the order of the text.
fn find_occurrences(text: &str, starts: &[Start]) -> Vec<Occurrence> {
    let caseless = Caseless::new(text);
    let mut occurrences = Vec::new();

    for (stem_index, start) in starts.iter().enumerate() {
        let offsets = caseless.word_offsets(start).take(MAX_OCCURRENCES_PER_STEM);
        occurrences.extend(offsets.map(|offset| Occurrence { offset, stem_index }));
    }

    occurrences.sort_unstable();
    occurrences
}

/// How many different stems an excerpt round the first of the occurrences would show.
fn count_stems_near_first(occurrences: &[Occurrence]) -> u32 {
    let end = occurrences[0].offset + MAX_CHARACTERS - LEAD_BYTES;
    let mut seen_stems = 0_u64;

    for occurrence in occurrences.iter().take_while(|occurrence| occurrence.offset < end) {
        seen_stems |= 1 << (occurrence.stem_index % 64);
    }
    seen_stems.count_ones()
}

fn whole_words_round(text: &str, offset: usize) -> Range<usize> {
    let mut start = text.ceil_char_boundary(offset.saturating_sub(LEAD_BYTES));
    if start > 0 {
        start = text[start..offset].find(' ').map_or(offset, |gap| start + gap + 1);
    }

    let mut end = text.floor_char_boundary(start + MAX_CHARACTERS);
    if end < text.len()
        && let Some(gap) = text[offset..end].rfind(' ')
    {
        end = offset + gap;
    }

    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_part_is_whole_words_where_the_most_stems_meet() {
        let filler = "é filler words ".repeat(40);
        let text = format!("Library alone. {filler}The MPI libraries are here. {filler}");

        let part = likeliest_part(&text, &["librar", "mpi"].map(Start::new)).unwrap();

        assert!(text[part.clone()].contains("The MPI libraries are here."));
        assert!(text[..part.start].ends_with(' ') && text[part.end..].starts_with(' '));

        assert_eq!(likeliest_part("compile", &[Start::new("mpi")]), None);
    }
}
