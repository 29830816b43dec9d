//! Colouring code.

use std::sync::LazyLock;

use syntect::{
    html::{ClassStyle, ClassedHTMLGenerator},
    parsing::{SyntaxReference, SyntaxSet},
};

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The names for what is typed at a prompt, together with what that prints.
const SESSION_LANGUAGES: [&str; 4] = ["console", "shell-session", "sh-session", "shellsession"];

/// The code as HTML with the same lines, or `None` for a language that is not known.
pub(super) fn html(language: &str, text: &str) -> Option<String> {
    if SESSION_LANGUAGES.contains(&language) {
        return session(text);
    }
    in_syntax(find_syntax(language, text)?, text)
}

fn in_syntax(syntax: &SyntaxReference, text: &str) -> Option<String> {
    let style = ClassStyle::SpacedPrefixed { prefix: "hl-" };
    let mut generator = ClassedHTMLGenerator::new_with_class_style(syntax, &SYNTAXES, style);

    for line in text.split_inclusive('\n') {
        generator.parse_html_for_line_which_includes_newline(line).ok()?;
    }
    Some(generator.finalize())
}

/// Only the commands are the shell's. A block without any prompt is all commands.
fn session(text: &str) -> Option<String> {
    let shell = SYNTAXES.find_syntax_by_token("sh")?;
    let plain = SYNTAXES.find_syntax_plain_text();
    let prompt = hpc_portal_markup::pattern!(
        r"^ *(?:\([^ ]+\) )?(?:\[[^\]]+\] ?|[^ #]*[A-Za-z0-9~/]:?)?[$%>] "
    );

    if !text.lines().any(|line| prompt.is_match(line)) {
        return in_syntax(shell, text);
    }

    let mut html = String::new();
    let mut is_continued = false;

    for line in text.split_inclusive('\n') {
        let prompt_end = prompt.find(line).map(|prompt| prompt.end()).or(is_continued.then_some(0));
        let (quiet, command) = line.split_at(prompt_end.unwrap_or(line.len()));
        is_continued = command.trim_end().ends_with('\\');

        let class = if prompt_end.is_some() { "prompt" } else { "printed" };
        html += &format!("<span class=\"{class}\">{}</span>", in_syntax(plain, quiet)?);
        html += &in_syntax(shell, command)?;
    }
    Some(html)
}

fn find_syntax(language: &str, text: &str) -> Option<&'static SyntaxReference> {
    match language {
        "shell" | "slurm" | "sbatch" | "sl" => SYNTAXES.find_syntax_by_token("sh"),
        "fortran" => SYNTAXES.find_syntax_by_token("f90"),
        "python3" => SYNTAXES.find_syntax_by_token("py"),
        "" if text.starts_with("#!") => SYNTAXES.find_syntax_by_first_line(text.lines().next()?),
        "" | "text" | "txt" | "none" => None,
        _ => SYNTAXES.find_syntax_by_token(language),
    }
}
