//! Finding maths. Each formula is put into code, so that Markdown leaves its signs alone.

use std::ops::Range;

use super::rewrite::{Edit, overlaps};
use crate::pattern;

/// The language of the fence round a formula that stands alone.
pub(super) const LANGUAGE: &str = "math";

pub(super) fn edits(text: &str, verbatim: &[Range<usize>]) -> Vec<Edit> {
    if !text.contains('$') {
        return Vec::new();
    }

    let mut edits = Vec::new();
    let mut prose_start = 0;

    for block in blocks(text, verbatim) {
        edits.extend(inline(text, prose_start..block.opening.start, verbatim));
        prose_start = block.closing.end;

        edits.push(Edit::new(block.opening, format!("```{LANGUAGE}")));
        edits.push(Edit::new(block.closing, "```"));
    }

    edits.extend(inline(text, prose_start..text.len(), verbatim));
    edits
}

/// A formula between two lines of `$$`.
struct Block {
    opening: Range<usize>,
    closing: Range<usize>,
}

fn blocks(text: &str, verbatim: &[Range<usize>]) -> Vec<Block> {
    let lines = pattern!(r"(?m)^[ \t>]*(\$\$)[ \t]*$").captures_iter(text);
    let signs: Vec<Range<usize>> = lines
        .filter_map(|line| Some(line.get(1)?.range()))
        .filter(|sign| !overlaps(verbatim, sign))
        .collect();

    let (pairs, _) = signs.as_chunks::<2>();
    pairs.iter().cloned().map(|[opening, closing]| Block { opening, closing }).collect()
}

/// The edits for `$x$` and `$$x$$` in one part of the text.
fn inline(text: &str, part: Range<usize>, verbatim: &[Range<usize>]) -> Vec<Edit> {
    let formula = pattern!(r"\$\$(?:[^$`\n]|\n[^$`\n])+\n?\$\$|\$[^$`\n]+\$");
    let mut edits = Vec::new();
    let mut position = part.start;

    while let Some(found) = formula.find_at(&text[..part.end], position) {
        let span = found.range();
        let signs = if found.as_str().starts_with("$$") { "$$" } else { "$" };
        let tex = found.as_str().trim_matches('$');

        let is_formula = signs == "$$" || is_set_off(&text[..span.start], tex, &text[span.end..]);
        let is_in_code =
            [span.start, span.end - 1].iter().any(|&sign| overlaps(verbatim, &(sign..sign + 1)));

        if !is_formula || is_in_code || tex.contains("</") {
            position = span.start + 1;
            continue;
        }

        let escaped = signs.replace('$', "\\$");
        edits.push(Edit::new(span.start..span.start + signs.len(), format!("{escaped}`")));
        edits.push(Edit::new(span.end - signs.len()..span.end, format!("`{escaped}")));
        position = span.end;
    }
    edits
}

/// Whether two dollar signs enclose a formula, unlike those of `$HOME/$USER` and `$5 to $9`.
fn is_set_off(before: &str, tex: &str, after: &str) -> bool {
    let is_in_word = |sign: char| sign.is_alphanumeric() || "\\/$=_".contains(sign);

    let has_words = pattern!(r"(?:^| )[a-z]{2,} [a-z]{2,} ").is_match(tex) && !tex.contains('\\');

    tex.trim() == tex
        && !has_words
        && !tex.starts_with([')', ']', ',', '.', ';', '"', '\''])
        && !tex.ends_with(['\\', '/', ':', '@', '.', '-'])
        && !before.ends_with(is_in_word)
        && !after.starts_with(|sign: char| is_in_word(sign) || "{(".contains(sign))
}
