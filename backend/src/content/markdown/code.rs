//! Fenced blocks: code with its buttons, and charts.

use std::sync::LazyLock;

use askama::Template;
use hpc_portal_base::secret;
use hpc_portal_shared::chart::Chart;
use syntect::{
    html::{ClassStyle, ClassedHTMLGenerator},
    parsing::SyntaxSet,
};

use super::{ANY_USER, READER};
use crate::islands;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
/// Longer blocks stay plain, so that no page is slow to draw.
const MAX_HIGHLIGHTED: usize = 64 << 10;
const MAX_HIGHLIGHTED_IN_ALL: usize = 256 << 10;
/// The highlighter's time can grow with the square of a line's length.
const LONGEST_HIGHLIGHTED_LINE: usize = 2000;
const MAX_CHARTS: usize = 100;

/// What the blocks of one text have cost so far.
#[derive(Default)]
pub(super) struct Spent {
    highlighted_bytes: usize,
    charts: usize,
}

impl Spent {
    fn chart(&mut self, text: &str) -> Result<Chart, String> {
        self.charts += 1;
        if self.charts > MAX_CHARTS {
            return Err(format!("A text can have at most {MAX_CHARTS} charts."));
        }
        read_chart(text)
    }

    fn highlight(&mut self, language: &str, text: &str) -> Option<String> {
        let fits = text.len() <= MAX_HIGHLIGHTED
            && self.highlighted_bytes + text.len() <= MAX_HIGHLIGHTED_IN_ALL
            && text.lines().all(|line| line.len() <= LONGEST_HIGHLIGHTED_LINE);

        let html = fits.then(|| highlight(language, text))??;
        self.highlighted_bytes += text.len();
        Some(html)
    }
}

#[derive(Template)]
#[template(path = "content/code.html")]
struct Block<'a> {
    text: &'a str,
    highlighted: Option<String>,
    script_id: Option<String>,
    fault: Option<String>,
}

pub(super) fn is_batch_script(text: &str) -> bool {
    text.starts_with("#!") && text.contains("\n#SBATCH")
}

/// The same on every replica, and after a restart.
pub(super) fn script_id(script: &str) -> String {
    secret::hash(script.replace(READER.as_str(), ANY_USER))[..12].to_owned()
}

pub(super) fn read_chart(text: &str) -> Result<Chart, String> {
    let chart: Result<Chart, String> =
        toml::from_str(text).map_err(|error| error.message().to_owned());
    chart
        .and_then(|chart| chart.validate().map(|()| chart))
        .map_err(|why| format!("A chart cannot be drawn: {why}."))
}

pub(super) fn block(language: &str, text: &str, spent: &mut Spent) -> String {
    let fault = match (language == "chart").then(|| spent.chart(text)) {
        Some(Ok(chart)) => return islands::render(|| hpc_portal_frontend::chart(&chart)),
        failed => failed.and_then(Result::err),
    };
    let script_id = is_batch_script(text).then(|| script_id(text));
    // A last line break would run a pasted command before it is read.
    let text = text.trim_end_matches('\n');
    Block { text, highlighted: spent.highlight(language, text), script_id, fault }
        .render()
        .unwrap_or_default()
}

fn highlight(language: &str, text: &str) -> Option<String> {
    let syntax = match language {
        "shell" | "console" | "slurm" | "sbatch" => SYNTAXES.find_syntax_by_token("sh"),
        "" if text.starts_with("#!") => SYNTAXES.find_syntax_by_first_line(text.lines().next()?),
        "" | "text" => None,
        _ => SYNTAXES.find_syntax_by_token(language),
    }?;
    let mut html = ClassedHTMLGenerator::new_with_class_style(
        syntax,
        &SYNTAXES,
        ClassStyle::SpacedPrefixed { prefix: "hl-" },
    );
    text.split_inclusive('\n')
        .try_for_each(|line| html.parse_html_for_line_which_includes_newline(line))
        .ok()?;
    Some(html.finalize())
}
