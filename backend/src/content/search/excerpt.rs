//! The part of a page that shows why it was found.

use std::ops::Range;

use tantivy::snippet::SnippetGenerator;

pub(super) const MAX_CHARACTERS: usize = 200;
/// How much of the text an excerpt shows before its first match.
const LEAD_BYTES: usize = 60;

// A query may cost only so much on a huge page: this much of it is scanned, and this much stemmed.
const MAX_SCANNED_BYTES: usize = 256 << 10;
const MAX_STEMMED_BYTES: usize = 8 << 10;
/// How many matches of one stem are looked at, counting those within other words.
const MAX_MATCHES_PER_STEM: usize = 2000;
/// How many words that start with one stem are considered.
const MAX_OCCURRENCES_PER_STEM: usize = 32;

pub(super) struct Excerpt {
    pub html: String,
    /// Where in the page's text its first match is.
    pub match_offset: Option<usize>,
    /// The part of the page's text that it shows.
    range: Range<usize>,
}

/// A word of the text that starts with one of the query's stems.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    offset: usize,
    stem_index: usize,
}

/// A page's excerpt. `stems` are the query's words as the index has them.
pub(super) fn find(text: &str, stems: &[String], snippets: &SnippetGenerator) -> Excerpt {
    let scanned = &text[..text.floor_char_boundary(MAX_SCANNED_BYTES)];
    let opening = 0..text.floor_char_boundary(MAX_STEMMED_BYTES);

    // Stemming a whole page costs more than the search did, so the likeliest part is tried first.
    let Excerpt { html, range, match_offset } = likeliest_part(scanned, stems)
        .and_then(|part| mark_matches(text, part, snippets))
        .or_else(|| mark_matches(text, opening, snippets))
        .unwrap_or_else(|| unmarked_start(text));

    let before = if range.start > 0 { "…" } else { "" };
    let after = if range.end + 2 < text.len() { "…" } else { "" };
    Excerpt { html: format!("{before}{html}{after}"), range, match_offset }
}

/// How the words with a stem start. The stem of "library" is "librari".
pub(super) fn prefix_of(stem: &str) -> &str {
    stem.strip_suffix('i').filter(|rest| rest.len() > 2).unwrap_or(stem)
}

/// An excerpt from one part of the text, if anything in that part matches.
fn mark_matches(text: &str, part: Range<usize>, snippets: &SnippetGenerator) -> Option<Excerpt> {
    let mut snippet = snippets.snippet(&text[part.clone()]);
    if snippet.is_empty() {
        return None;
    }

    snippet.set_snippet_prefix_postfix("<mark>", "</mark>");
    let within = snippet.fragment_range();
    let range = part.start + within.start..part.start + within.end;

    let match_offset = snippet.highlighted().first().map(|marked| range.start + marked.start);

    Some(Excerpt { html: snippet.to_html(), range, match_offset })
}

fn unmarked_start(text: &str) -> Excerpt {
    let start = &text[..text.floor_char_boundary(MAX_CHARACTERS)];
    let html = start.replace('&', "&amp;").replace('<', "&lt;");

    Excerpt { html, range: 0..start.len(), match_offset: None }
}

/// The whole words round the place where the most of the stems stand together.
fn likeliest_part(text: &str, stems: &[String]) -> Option<Range<usize>> {
    let occurrences = find_occurrences(text, stems);

    // Of equals `max_by_key` takes the last, and the first in the text is wanted.
    let indexes = (0..occurrences.len()).rev();
    let best = indexes.max_by_key(|index| count_stems_near_first(&occurrences[*index..]))?;

    Some(whole_words_round(text, occurrences[best].offset))
}

/// The words that start with one of the stems, in the order of the text.
fn find_occurrences(text: &str, stems: &[String]) -> Vec<Occurrence> {
    let lowercase = text.to_ascii_lowercase();
    let starts_word = |offset: &usize| !lowercase[..*offset].ends_with(char::is_alphanumeric);
    let mut occurrences = Vec::new();

    for (stem_index, stem) in stems.iter().enumerate() {
        let offsets = memchr::memmem::find_iter(lowercase.as_bytes(), prefix_of(stem))
            .take(MAX_MATCHES_PER_STEM)
            .filter(starts_word)
            .take(MAX_OCCURRENCES_PER_STEM);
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

        let part = likeliest_part(&text, &["librari".into(), "mpi".into()]).unwrap();

        assert!(text[part.clone()].contains("The MPI libraries are here."));
        assert!(text[..part.start].ends_with(' ') && text[part.end..].starts_with(' '));

        assert_eq!(likeliest_part("compile", &["mpi".into()]), None);
    }
}
