//! The quizzes of the plugin mkdocs-quiz. Each becomes a question with a folded answer.

use hpc_portal_markup::pattern;

use crate::edits::{Edits, code_spans, hang, inline_code, is_within};

const MARGIN: usize = 4;

pub(super) fn convert(markdown: String) -> String {
    if !markdown.contains("<quiz>") {
        return markdown;
    }
    let code = code_spans(&markdown);
    let mut edits = Edits::default();

    for found in pattern!(r"(?ms)^<quiz> *\n(.*?)^</quiz> *$").captures_iter(&markdown) {
        let span = found.get_match().range();

        if !is_within(&code, span.start) {
            edits.replace(span, question(found[1].trim()));
        }
    }
    edits.apply(&markdown)
}

/// A quiz has either a list of choices, each perhaps with a comment, or blanks such as `[[this]]`.
fn question(quiz: &str) -> String {
    let choice = pattern!(r"(?m)^[-*] \[([ xX]?)\] +(.*)$");
    let blank = pattern!(r"\[\[([^\[\]\n]+)\]\]");

    let mut asked;
    let answer;

    if let Some(first_choice) = choice.find(quiz) {
        let (text, choices) = quiz.split_at(first_choice.start());
        asked = format!("{}\n", text.trim_end());
        for found in choice.captures_iter(choices) {
            asked += &format!("\n- {}", &found[2]);
        }

        let judged = choice.replace_all(choices, |found: &regex::Captures<'_>| {
            let verdict = if found[1].trim().is_empty() { "Wrong" } else { "Right" };
            format!("\n**{verdict}:** {}\n", &found[2])
        });
        answer = judged.trim().to_owned();
    } else {
        asked = blank.replace_all(quiz, "…").into_owned();
        let words: Vec<String> =
            blank.captures_iter(quiz).map(|found| inline_code(&found[1])).collect();
        answer = words.join(", ");
    }

    let body = format!("{asked}\n\n{}", call_out("??? success \"Answer\"", &answer));
    format!("\n{}\n", call_out("!!! question \"Quiz\"", &body))
}

fn call_out(first_line: &str, body: &str) -> String {
    hang(&format!("{first_line}\n{body}"), MARGIN)
}
