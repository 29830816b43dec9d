//! Fenced blocks: code with its buttons, and charts.

use std::sync::LazyLock;

use askama::Template;
use hpc_portal_base::secret;
use hpc_portal_shared::chart::Chart;
use pulldown_cmark::CodeBlockKind;
use syntect::{
    html::{ClassStyle, ClassedHTMLGenerator},
    parsing::{SyntaxReference, SyntaxSet},
};

use super::reader;
use crate::islands;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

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

        let html = highlight(language, text)?;
        self.highlighted_bytes += text.len();
        Some(html)
    }
}

#[derive(Template)]
#[template(path = "content/code.html")]
struct CodeBlock<'a> {
    text: &'a str,
    highlighted: Option<String>,
    script_id: Option<String>,
    fault: Option<String>,
}

/// Draws a block as HTML. A chart that cannot be drawn is shown as code, below the reason.
pub(super) fn block(language: &str, text: &str, budget: &mut Budget) -> String {
    let mut fault = None;
    if language == "chart" {
        match budget.read_chart(text) {
            Ok(chart) => return islands::render(|| hpc_portal_frontend::chart(&chart)),
            Err(reason) => fault = Some(reason),
        }
    }

    let script_id = is_batch_script(text).then(|| script_id(text));

    // A last line break would run a pasted command before it is read.
    let text = text.trim_end_matches('\n');
    let highlighted = budget.highlight(language, text);

    CodeBlock { text, highlighted, script_id, fault }.render().unwrap_or_default()
}

/// The language that a block's fence names, or nothing.
pub(super) fn language<'a>(kind: &'a CodeBlockKind) -> &'a str {
    match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    }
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

fn highlight(language: &str, text: &str) -> Option<String> {
    let syntax = find_syntax(language, text)?;
    let style = ClassStyle::SpacedPrefixed { prefix: "hl-" };
    let mut generator = ClassedHTMLGenerator::new_with_class_style(syntax, &SYNTAXES, style);

    for line in text.split_inclusive('\n') {
        generator.parse_html_for_line_which_includes_newline(line).ok()?;
    }
    Some(generator.finalize())
}

fn find_syntax(language: &str, text: &str) -> Option<&'static SyntaxReference> {
    match language {
        "shell" | "console" | "slurm" | "sbatch" => SYNTAXES.find_syntax_by_token("sh"),
        "" if text.starts_with("#!") => SYNTAXES.find_syntax_by_first_line(text.lines().next()?),
        "" | "text" => None,
        _ => SYNTAXES.find_syntax_by_token(language),
    }
}
