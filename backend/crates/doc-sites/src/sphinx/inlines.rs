//! A line of pandoc's tree as Markdown, with Sphinx's roles.

use hpc_portal_markup::pattern;
use pandoc_ast::{Attr, Inline, MathType};

use super::{outline::docutils_id, pandoc::UNDEFINED_ADDRESS, prepare::HTML_ROLE, write::Writer};
use crate::{
    draft::quoted,
    edits::{destination, escape, inline_code},
    folder,
};

const CODE_ROLES: &str = "attr class code command const data envvar exc file func literal makevar \
    manpage meth mimetype mod obj option program regexp samp";

impl Writer<'_> {
    pub(super) fn inlines(&mut self, inlines: &[Inline]) -> String {
        let mut text = String::new();
        let mut rest = inlines;

        while let [inline, after @ ..] = rest {
            let next = if let Some((before, role, argument)) = missed_role(rest) {
                rest = &after[1..];
                escape(before) + &self.role(role, &argument)
            } else {
                rest = after;
                self.inline(inline)
            };

            // `!` before a link would make a picture of it.
            if text.ends_with('!') && next.starts_with('[') {
                text.insert(text.len() - 1, '\\');
            }
            text += &next;
        }
        text
    }

    fn inline(&mut self, inline: &Inline) -> String {
        match inline {
            Inline::Str(text) if text == "--" => "–".to_owned(),
            Inline::Str(text) if text == "---" => "—".to_owned(),
            Inline::Str(text) => escape(text),
            Inline::Space | Inline::SoftBreak => " ".to_owned(),
            Inline::LineBreak => "<br>".to_owned(),
            Inline::Emph(inner) => self.marked("*", "em", inner),
            Inline::Strong(inner) => self.marked("**", "strong", inner),
            Inline::Strikeout(inner) => self.marked("~~", "del", inner),
            Inline::Superscript(inner) => format!("<sup>{}</sup>", self.inlines(inner)),
            Inline::Subscript(inner) => format!("<sub>{}</sub>", self.inlines(inner)),
            Inline::Quoted(_, inner) => format!("“{}”", self.inlines(inner)),
            Inline::Underline(inner) | Inline::SmallCaps(inner) | Inline::Cite(_, inner) => {
                self.inlines(inner)
            }
            Inline::Code(attributes, text) => match value_of(attributes, "role") {
                Some(role) => self.role(role, text),
                None => inline_code(text),
            },
            Inline::Math(MathType::InlineMath, tex) => format!("${}$", inline_code(tex)),
            Inline::Math(MathType::DisplayMath, tex) => format!("$${}$$", inline_code(tex)),
            Inline::RawInline(format, html) if format.0 == "html" => html.clone(),
            Inline::RawInline(..) => String::new(),
            Inline::Link(_, inner, (url, _)) => self.link(inner, url),
            Inline::Image(_, inner, (url, _)) => {
                format!("![{}]({})", escape(&words(inner)), destination(url))
            }
            Inline::Note(content) => self.footnote(content),
            Inline::Span(attributes, inner) => self.span(attributes, inner),
        }
    }

    /// Markdown's signs only work next to a letter, so other texts get HTML's tags.
    fn marked(&mut self, sign: &str, tag: &str, inner: &[Inline]) -> String {
        let text = self.inlines(inner);

        if text.starts_with(char::is_alphanumeric) && text.ends_with(char::is_alphanumeric) {
            return format!("{sign}{text}{sign}");
        }
        format!("<{tag}>{text}</{tag}>")
    }

    fn link(&mut self, inner: &[Inline], url: &str) -> String {
        let text = self.inlines(inner);

        match url.strip_prefix('#') {
            _ if url.is_empty() => text,
            _ if url == UNDEFINED_ADDRESS => format!("{text}\\_"),
            Some(id) => format!(
                "[{text}](#{})",
                destination(self.heading_ids.get(id).map_or(id, String::as_str))
            ),
            None => format!("[{text}]({})", destination(url)),
        }
    }

    fn span(&mut self, (id, classes, _): &Attr, inner: &[Inline]) -> String {
        if classes.iter().any(|class| class.starts_with("strike")) {
            return self.marked("~~", "del", inner);
        }
        if classes.iter().any(|class| class == "title-ref") {
            return self.reference(&words(inner)).unwrap_or_else(|| self.marked("*", "em", inner));
        }

        let anchor = if id.is_empty() { String::new() } else { anchor(id) };
        anchor + &self.inlines(inner)
    }

    fn role(&mut self, role: &str, text: &str) -> String {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (title, target) = split_title(&text);
        let shown = title.unwrap_or(target);

        let link = match role.rsplit(':').next().unwrap_or(role) {
            "doc" => self.page_link(title, target),
            "ref" | "numref" => self.label_link(title, target),
            "any" => self.reference(&text),
            "download" => Some(format!(
                "[{}]({})",
                escape(title.unwrap_or(folder::split(target).1)),
                destination(target)
            )),
            HTML_ROLE => return text,
            name if is_icon_role(name) => return icon(&text),
            name if name.starts_with("bdg") => {
                return format!("<strong>{}</strong>", escape(shown));
            }
            "kbd" => return format!("<kbd>{}</kbd>", escape(&text)),
            "guilabel" | "menuselection" => {
                return format!("<strong>{}</strong>", escape(&text.replace("-->", "→")));
            }
            "term" | "index" | "abbr" | "dfn" => return escape(shown),
            "pep" | "rfc" => return format!("{} {}", role.to_uppercase(), escape(shown)),
            name if CODE_ROLES.split(' ').any(|known| known == name) => return inline_code(shown),
            _ => return self.other_role(role, title, target),
        };

        link.unwrap_or_else(|| {
            self.notes.add(
                target,
                format!("{} names no page or label, so it is no link.", quoted(target)),
            );
            escape(shown)
        })
    }

    fn other_role(&mut self, role: &str, title: Option<&str>, target: &str) -> String {
        if let Some((_, url, caption)) =
            self.settings.link_roles.iter().find(|(name, ..)| name == role)
        {
            let url = url.replace("%s", target);
            let caption = caption
                .as_ref()
                .map_or_else(|| url.clone(), |caption| caption.replace("%s", target));
            return format!("[{}]({})", escape(title.unwrap_or(&caption)), destination(&url));
        }

        // The time's format follows it in round brackets.
        if role.starts_with("localtime") {
            return escape(target.split(" (").next().unwrap_or(target));
        }

        let note = format!("The role {} is not known. Only its text is kept.", quoted(role));
        self.notes.add(&format!(":{role}:"), note);
        escape(title.unwrap_or(target))
    }

    /// A link to a label or a page, whichever has this name.
    fn reference(&self, text: &str) -> Option<String> {
        let (title, target) = split_title(text);
        self.label_link(title, target).or_else(|| self.page_link(title, target))
    }

    fn page_link(&self, title: Option<&str>, name: &str) -> Option<String> {
        let file = self.outlines.page(&self.document.file, name)?;
        let title = title.map_or_else(|| self.outlines.title_of(file), str::to_owned);

        Some(format!("[{}]({})", escape(&title), self.address_of(file)))
    }

    fn label_link(&self, title: Option<&str>, name: &str) -> Option<String> {
        let label = self.outlines.label(name)?;
        let title = title.or(label.title.as_deref()).unwrap_or(name);

        Some(format!("[{}]({}#{})", escape(title), self.address_of(&label.file), label.id))
    }

    /// How a link names a file.
    pub(super) fn address_of(&self, file: &str) -> String {
        destination(&format!("/{}", folder::below(self.outlines.root, file).unwrap_or(file)))
    }
}

/// pandoc leaves as text a role's domain, and a role's name with more than letters and hyphens.
/// If `inlines` starts with either, this gives the text before it, the role and its argument.
fn missed_role(inlines: &[Inline]) -> Option<(&str, &str, String)> {
    match inlines {
        [Inline::Str(text), Inline::Span((_, classes, _), inner), ..]
            if classes.iter().any(|class| class == "title-ref") =>
        {
            let (_, [before, role]) = pattern!(r"^(\W*):(\w[\w.:+-]*):$").captures(text)?.extract();
            Some((before, role, words(inner)))
        }
        [Inline::Str(text), Inline::Code(attributes, argument), ..] => {
            let role = value_of(attributes, "role")?;
            let (_, [before]) = pattern!(r"^(\W*):\w+$").captures(text)?.extract();
            Some((before, role, argument.clone()))
        }
        _ => None,
    }
}

fn is_icon_role(role: &str) -> bool {
    matches!(role, "fa" | "fab" | "far" | "fas" | "octicon") || role.starts_with("material-")
}

/// The name may be followed by `;` and a style.
fn icon(text: &str) -> String {
    let name = text.split([';', ',', ' ']).next().unwrap_or_default();
    format!(":fontawesome-solid-{}:", docutils_id(name))
}

pub(super) fn anchor(name: &str) -> String {
    format!("[](){{#{}}}", docutils_id(name))
}

pub(super) fn value_of<'a>((_, _, pairs): &'a Attr, key: &str) -> Option<&'a str> {
    pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
}

/// Reads `title <target>`, or a target alone.
pub(super) fn split_title(text: &str) -> (Option<&str>, &str) {
    let found = pattern!(r"^(.*?) *<([^<>]+)>$").captures(text);
    let Some((_, [title, target])) = found.map(|found| found.extract()) else {
        return (None, text);
    };

    (Some(title).filter(|title| !title.is_empty()), target)
}

/// The words of a heading, without their markup.
pub(super) fn words(inlines: &[Inline]) -> String {
    let words_of = |inline: &Inline| match inline {
        Inline::Code(attributes, _)
            if value_of(attributes, "role")
                .is_some_and(|role| is_icon_role(role) || role == HTML_ROLE) =>
        {
            String::new()
        }
        Inline::Code(attributes, text) if value_of(attributes, "role").is_some() => {
            let (title, target) = split_title(text);
            title.unwrap_or(target).to_owned()
        }
        Inline::Str(text) | Inline::Code(_, text) | Inline::Math(_, text) => text.clone(),
        Inline::Space | Inline::SoftBreak | Inline::LineBreak => " ".to_owned(),
        Inline::Emph(inner)
        | Inline::Strong(inner)
        | Inline::Strikeout(inner)
        | Inline::Superscript(inner)
        | Inline::Subscript(inner)
        | Inline::Quoted(_, inner)
        | Inline::Link(_, inner, _)
        | Inline::Span(_, inner) => words(inner),
        _ => String::new(),
    };
    inlines.iter().map(words_of).collect::<String>().trim().to_owned()
}
