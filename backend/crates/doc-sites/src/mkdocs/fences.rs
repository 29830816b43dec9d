//! Mending fences of code that CommonMark would end in another place than their author meant.

use hpc_portal_markup::pattern;

use crate::edits::indentation;

/// A fence's end is looked for to the end of the page, so only this many may lack one.
const MAX_UNCLOSED: usize = 10;

struct Fence<'a> {
    margin: usize,
    signs: &'a str,
    info: &'a str,
}

impl<'a> Fence<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let (_, [margin, signs, info]) =
            pattern!(r"^( *)(`{3,}) *([^`]*?) *$").captures(line)?.extract();
        Some(Self { margin: margin.len(), signs, info })
    }

    /// How many of the lines below the fence it holds, and whether they show other fences.
    fn find_end(&self, below: &[&str]) -> Option<(usize, bool)> {
        let shows_markdown = matches!(self.info, "md" | "markdown");
        let mut first_end = None;
        let mut open_inside = 0;

        for (index, line) in below.iter().enumerate().filter(|(_, line)| line.contains("```")) {
            let is_alike = |fence: &Fence| {
                fence.signs.len() >= self.signs.len() && fence.margin < self.margin + 4
            };
            let Some(fence) = Fence::read(line).filter(is_alike) else { continue };

            // The call-out or tab that holds the block has ended, and so has the block.
            if fence.margin + 4 <= self.margin {
                break;
            }

            if !fence.info.is_empty() {
                open_inside += usize::from(shows_markdown);
            } else if open_inside == 0 {
                return Some((index, first_end.is_some()));
            } else {
                open_inside -= 1;
                first_end.get_or_insert(index);
            }
        }
        first_end.map(|index| (index, false))
    }
}

pub(super) fn mend(markdown: String) -> String {
    // A fence on an item's first line or in a quotation would be missed, and its end taken for a start.
    let has_other_fences =
        pattern!(r"(?m)^[ >]*(?:(?:[-*+>:]|[0-9]+\.) *)+```[^`\n]*$|^ *~~~").is_match(&markdown);
    if !markdown.contains("```") || has_other_fences {
        return markdown;
    }

    let lines: Vec<&str> = markdown.lines().collect();
    let mut rest = lines.as_slice();
    let mut mended = String::with_capacity(markdown.len());
    let mut unclosed = 0;

    while let Some((line, below)) = rest.split_first() {
        rest = below;
        let fence = Some(line).filter(|line| line.contains("```") && unclosed < MAX_UNCLOSED);

        match fence.and_then(|line| Fence::read(line)).map(|fence| (fence.find_end(below), fence)) {
            Some((Some((length, has_fences)), fence)) => {
                write_block(&mut mended, &fence, &below[..length], has_fences);
                rest = &below[length + 1..];
            }
            // It would take all the rest of the page for code.
            Some((None, fence)) if fence.info.is_empty() => {
                unclosed += 1;
                mended.push('\n');
            }
            other => {
                unclosed += usize::from(other.is_some());
                mended.extend([line, "\n"]);
            }
        }
    }
    mended
}

/// Writes a block with each of its lines indented at least as far as its fence.
fn write_block(text: &mut String, fence: &Fence, code: &[&str], has_fences: bool) {
    let margin = " ".repeat(fence.margin);
    let signs = if has_fences { format!("{}`", fence.signs) } else { fence.signs.to_owned() };

    *text += &format!("{margin}{signs}{}\n", fence.info);
    for line in code {
        let is_short = !line.is_empty() && !line.starts_with('\t');
        let missing = if is_short { fence.margin.saturating_sub(indentation(line)) } else { 0 };
        text.extend([&margin[..missing], line, "\n"]);
    }
    *text += &format!("{margin}{signs}\n");
}
