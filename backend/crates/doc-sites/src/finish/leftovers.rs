//! The last look at a page: whatever a reader would see as raw syntax gets a note.

use hpc_portal_markup::{
    Element,
    draw::{self, icon},
    parse, pattern, walk,
};

use crate::draft::{Draft, Notes, quoted};

pub(super) fn note(draft: &mut Draft) {
    let notes = &mut draft.notes;
    let document = match parse(&draft.page.body) {
        Ok(document) => document,
        Err(fault) => return notes.add("", fault.to_string()),
    };

    for (source, fault) in draw::faults(&document.nodes) {
        notes.add(source, fault);
    }

    walk(&document.nodes, &mut |node| match &node.element {
        Element::Text(text) => {
            note_raw_syntax(text, notes);
            note_user_name(text, notes);
        }
        Element::Html { html, is_block: true } if !html.contains("<!--") => {
            if let Some(link) = pattern!(r"!?\[[^\[\]\n]*\]\([^ )]+\)").find(html) {
                notes.add(
                    link.as_str(),
                    format!("{} is within HTML, and stays as text.", quoted(link.as_str())),
                );
            }
        }
        Element::InlineCode(code) => note_user_name(code, notes),
        Element::Code(block) => note_user_name(&block.text, notes),
        Element::Icon(name) if icon::find(name).is_none() => {
            notes.add(name, format!("The icon {} is left out.", quoted(name)));
        }
        _ => {}
    });
}

fn note_raw_syntax(text: &str, notes: &mut Notes) {
    let syntax = pattern!(
        r#"^(?:!!!|\?\?\?\+?) ?[A-Za-z"]|^===[!+]* "|^:::|^```|^\.\. [a-z-]+::|--8<--|\{%|\{\{|\{:|\]\([^ ]|^\| ?:?---|:[a-z]+:`"#
    );

    if let Some(found) = syntax.find(text) {
        let written = &text[found.start()..];
        notes.add(written, format!("{} is not understood, and stays as text.", quoted(written)));
    }
}

/// Other tools' templates have `{{ user }}` too.
fn note_user_name(text: &str, notes: &mut Notes) {
    if let Some(found) = pattern!(r"\{\{ *user *\}\}").find(text) {
        notes.add(
            found.as_str(),
            format!("The portal shows the reader's name for {}.", quoted(found.as_str())),
        );
    }
}
