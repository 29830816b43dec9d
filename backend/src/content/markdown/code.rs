//! Fenced blocks: code with its buttons, and charts.

use askama::Template;
use hpc_portal_base::secret;
use hpc_portal_markup::CodeBlock;
use hpc_portal_shared::chart::Chart;

use super::{highlight, reader};
use crate::islands;

/// The language of a block that is drawn as a chart.
pub(super) const CHART: &str = "chart";

/// Longer blocks stay plain, so that no page is slow to draw.
const MAX_HIGHLIGHTED_BLOCK_BYTES: usize = 64 << 10;
const MAX_HIGHLIGHTED_TOTAL_BYTES: usize = 256 << 10;
/// Lines have a limit too, because the highlighter's time can grow with the square of their length.
const MAX_HIGHLIGHTED_LINE_BYTES: usize = 2000;
const MAX_CHARTS: usize = 100;
const SCRIPT_ID_LENGTH: usize = 12;

/// What the blocks of one text have cost so far.
#[derive(Default)]
pub(super) struct Budget {
    highlighted_bytes: usize,
    charts: usize,
}

impl Budget {
    fn read_chart(&mut self, text: &str) -> Result<Chart, String> {
        self.charts += 1;
        if self.charts > MAX_CHARTS {
            return Err(format!("A text can have at most {MAX_CHARTS} charts."));
        }

        read_chart(text)
    }

    fn highlight(&mut self, language: &str, text: &str) -> Option<String> {
        let fits = text.len() <= MAX_HIGHLIGHTED_BLOCK_BYTES
            && self.highlighted_bytes + text.len() <= MAX_HIGHLIGHTED_TOTAL_BYTES
            && text.lines().all(|line| line.len() <= MAX_HIGHLIGHTED_LINE_BYTES);
        if !fits {
            return None;
        }

        let html = highlight::html(language, text)?;
        self.highlighted_bytes += text.len();
        Some(html)
    }
}

#[derive(Template)]
#[template(path = "content/code.html")]
struct CodeView<'a> {
    title: Option<&'a str>,
    text: &'a str,
    highlighted: Option<String>,
    script_id: Option<String>,
    fault: Option<String>,
}

/// Draws a block as HTML. A chart that cannot be drawn is shown as code, below the reason.
pub(super) fn draw(block: &CodeBlock, budget: &mut Budget) -> String {
    let mut fault = None;
    if block.language == CHART {
        match budget.read_chart(&block.text) {
            Ok(chart) => return islands::render(|| hpc_portal_frontend::chart(&chart)),
            Err(reason) => fault = Some(reason),
        }
    }

    let script_id = is_batch_script(&block.text).then(|| script_id(&block.text));

    // A last line break would run a pasted command before it is read.
    let text = block.text.trim_end_matches('\n');
    let mut highlighted = budget.highlight(&block.language, text);

    let has_marks = block.first_line_number.is_some()
        || !block.marked_lines.is_empty()
        || !block.annotations.is_empty();
    if has_marks && text.len() <= MAX_HIGHLIGHTED_BLOCK_BYTES {
        let html = highlighted.unwrap_or_else(|| html_escape::encode_text(text).into_owned());
        highlighted = Some(with_line_marks(&html, block));
    }

    let title = block.title.as_deref();
    CodeView { title, text, highlighted, script_id, fault }.render().unwrap_or_default()
}

/// Adds the lines' numbers, marks and annotations. These hold no text, so they are not copied.
fn with_line_marks(html: &str, block: &CodeBlock) -> String {
    let mut annotations = block.annotations.iter().peekable();
    let mut lines = Vec::new();

    for (index, line) in html.split('\n').enumerate() {
        let mut marked = String::new();

        if block.marked_lines.iter().any(|range| range.contains(&(index + 1))) {
            marked += "<span class=\"marked\"></span>";
        }
        if let Some(first) = block.first_line_number {
            marked += &format!("<span class=\"line\" data-number=\"{}\"></span>", first + index);
        }

        marked += line;
        if let Some((_, number)) = annotations.next_if(|(annotated, _)| *annotated == index) {
            marked += &format!("<span class=\"annotation\" data-number=\"{number}\"></span>");
        }
        lines.push(marked);
    }
    lines.join("\n")
}

pub(super) fn is_batch_script(text: &str) -> bool {
    text.starts_with("#!") && text.contains("\n#SBATCH")
}

/// A script's id, which is the same on every replica, and after a restart.
pub(super) fn script_id(script: &str) -> String {
    let hash = secret::hash(reader::fill_in(script, None));
    hash[..SCRIPT_ID_LENGTH].to_owned()
}

pub(super) fn read_chart(text: &str) -> Result<Chart, String> {
    let fault = |reason: &str| format!("A chart cannot be drawn: {reason}.");

    let chart: Chart = toml::from_str(text).map_err(|error| fault(error.message()))?;
    chart.validate().map_err(|reason| fault(&reason))?;
    Ok(chart)
}
