//! The part of a page that shows why it was found.

use std::ops::Range;

use tantivy::snippet::SnippetGenerator;

pub(super) const CHARACTERS: usize = 200;
const LEAD: usize = 60;
const MAX_PLACES: usize = 32;
/// A query may cost only so much on a huge page: this much of it is scanned, and this much stemmed.
const MAX_SCANNED: usize = 256 << 10;
const MAX_STEMMED: usize = 8 << 10;
/// Of one stem, counting those within other words.
const MAX_MATCHES: usize = 2000;

/// HTML. `stems` are the query's words as the index has them.
pub(super) fn of(text: &str, stems: &[String], snippets: &SnippetGenerator) -> String {
    // Stemming a whole page costs more than the search did, so the likeliest part is tried first.
    let scanned = &text[..text.floor_char_boundary(MAX_SCANNED)];
    let opening = std::iter::once(0..text.floor_char_boundary(MAX_STEMMED));
    let found = likeliest(scanned, stems).into_iter().chain(opening).find_map(|part| {
        let mut snippet = snippets.snippet(&text[part.clone()]);
        if snippet.is_empty() {
            return None;
        }

        snippet.set_snippet_prefix_postfix("<mark>", "</mark>");
        let within = snippet.fragment_range();
        Some((snippet.to_html(), part.start + within.start..part.start + within.end))
    });
    let (html, range) = found.unwrap_or_else(|| {
        let start = &text[..text.floor_char_boundary(CHARACTERS)];
        (start.replace('&', "&amp;").replace('<', "&lt;"), 0..start.len())
    });
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{html}{}", dots(range.start > 0), dots(range.end + 2 < text.len()))
}

/// Whole words round the place where the most of the stems stand together.
fn likeliest(text: &str, stems: &[String]) -> Option<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let mut places = Vec::<(usize, usize)>::new();
    for (which, stem) in stems.iter().enumerate() {
        // The stem of "library" is "librari".
        let start = stem.strip_suffix('i').filter(|rest| rest.len() > 2).unwrap_or(stem);
        let starts_word = |at: &usize| !lower[..*at].ends_with(char::is_alphanumeric);
        let found = memchr::memmem::find_iter(lower.as_bytes(), start)
            .take(MAX_MATCHES)
            .filter(starts_word);
        places.extend(found.take(MAX_PLACES).map(|at| (at, which)));
    }
    places.sort_unstable();
    let together = |first: &usize| {
        let near = places[*first..]
            .iter()
            .take_while(|(at, _)| *at < places[*first].0 + CHARACTERS - LEAD);
        near.fold(0_u64, |seen, (_, which)| seen | 1 << (which % 64)).count_ones()
    };
    let at = places[(0..places.len()).rev().max_by_key(together)?].0;
    let lead = text.ceil_char_boundary(at.saturating_sub(LEAD));
    let start =
        if lead == 0 { 0 } else { text[lead..at].find(' ').map_or(at, |gap| lead + gap + 1) };
    let end = text.floor_char_boundary(start + CHARACTERS);
    let gap = text[at..end].rfind(' ').filter(|_| end < text.len());
    Some(start..gap.map_or(end, |gap| at + gap))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_part_is_whole_words_where_the_most_stems_meet() {
        let filler = "é filler words ".repeat(40);
        let text = format!("Library alone. {filler}The MPI libraries are here. {filler}");
        let part = likeliest(&text, &["librari".into(), "mpi".into()]).unwrap();
        assert!(text[part.clone()].contains("The MPI libraries are here."));
        assert!(text[..part.start].ends_with(' ') && text[part.end..].starts_with(' '));
        assert_eq!(likeliest("compile", &["mpi".into()]), None);
    }
}
