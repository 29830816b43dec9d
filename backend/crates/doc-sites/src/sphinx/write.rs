//! The blocks of pandoc's tree as the portal's Markdown.

use std::collections::{BTreeMap, HashMap};

use hpc_portal_markup::pattern;
use pandoc_ast::{Attr, Block, Inline, MathType};

use super::{
    Document,
    directive::Directive,
    inlines::{anchor, words},
    outline::{Outlines, docutils_id},
    settings::Settings,
};
use crate::{
    draft::Notes,
    edits::{dedent, destination, escape, fenced, hang},
    menu::Entry,
};

/// It stands between two blocks that Markdown would take for one.
const SEPARATOR: &str = "<!-- -->";
const MAX_LISTED_DEPTH: usize = 3;
const MAX_LISTED_PAGES: usize = 2000;

pub(super) struct Writer<'a> {
    pub document: &'a Document,
    pub outlines: &'a Outlines<'a>,
    pub settings: &'a Settings,
    pub notes: &'a mut Notes,
    /// The id that each heading has on the old site, by the one that pandoc gave it.
    pub heading_ids: HashMap<&'a str, String>,
    /// The language of code that names none.
    language: String,
    footnotes: Vec<String>,
    /// How many pages the lists of pages have named so far.
    listed: usize,
}

pub(super) fn markdown(
    document: &Document,
    outlines: &Outlines,
    settings: &Settings,
    notes: &mut Notes,
) -> String {
    let headings = document.blocks.iter().filter_map(|block| match block {
        Block::Header(_, (id, ..), heading) => Some((id.as_str(), docutils_id(&words(heading)))),
        _ => None,
    });

    let mut writer = Writer {
        document,
        outlines,
        settings,
        notes,
        heading_ids: headings.collect(),
        language: settings.language.clone(),
        footnotes: Vec::new(),
        listed: 0,
    };
    let mut text = writer.blocks(&document.blocks);

    for (number, footnote) in (1..).zip(writer.footnotes) {
        text += &format!("\n\n[^{number}]: {}", hang(&footnote, 4));
    }
    text
}

impl Writer<'_> {
    pub fn blocks(&mut self, blocks: &[Block]) -> String {
        let mut text = String::new();
        let mut previous: Option<&Block> = None;

        for block in blocks {
            let written = self.block(block);
            if written.trim().is_empty() {
                continue;
            }

            match (previous, block) {
                (None, _) => {}
                (Some(Block::BulletList(_)), Block::BulletList(_))
                | (Some(Block::OrderedList(..)), Block::OrderedList(..)) => {
                    text += &format!("\n\n{SEPARATOR}\n\n");
                }
                (Some(Block::Plain(_)), Block::BulletList(_)) => text.push('\n'),
                _ => text += "\n\n",
            }
            text += &written;
            previous = Some(block);
        }
        text
    }

    fn block(&mut self, block: &Block) -> String {
        if let Some((directive, content)) = self.document.directive_of(block) {
            return self.directive(directive, content);
        }

        match block {
            Block::Plain(inlines) | Block::Para(inlines) => match inlines.as_slice() {
                [Inline::Math(MathType::DisplayMath, tex)] => fenced("math", tex),
                _ => self.paragraph(inlines),
            },
            Block::LineBlock(lines) => {
                let lines: Vec<String> = lines.iter().map(|line| self.paragraph(line)).collect();
                lines.join("<br>")
            }
            Block::Header(level, _, heading) => {
                format!(
                    "{} {}",
                    "#".repeat((*level).clamp(1, 6) as usize),
                    self.inlines(heading).trim()
                )
            }
            Block::CodeBlock((_, classes, _), code) => {
                let language = classes.iter().find(|class| !class.contains(char::is_uppercase));
                fenced(language.unwrap_or(&self.language), code)
            }
            Block::RawBlock(format, html) if format.0 == "html" => {
                let lines: Vec<&str> =
                    html.lines().filter(|line| !line.trim().is_empty()).collect();
                dedent(&lines)
            }
            Block::BlockQuote(content) => self.quote(content),
            Block::BulletList(items) => self.list(items, |_| "- ".to_owned()),
            Block::OrderedList((first, ..), items) => {
                self.list(items, |index| format!("{}. ", *first + index as i64))
            }
            Block::DefinitionList(entries) => self.definitions(entries),
            Block::HorizontalRule => "***".to_owned(),
            Block::Table(_, (_, caption), _, head, bodies, _) => {
                self.drawn_table(caption, head, bodies)
            }
            Block::Figure(_, (_, caption), content) => {
                self.blocks(&[content.as_slice(), caption].concat())
            }
            Block::Div(attributes, content) => self.division(attributes, content),
            Block::RawBlock(..) | Block::Null => String::new(),
        }
    }

    fn directive(&mut self, directive: &Directive, content: &[Block]) -> String {
        match directive {
            Directive::CallOut { kind, is_folded, is_titled } => {
                let (title, content) =
                    if *is_titled { self.take_title(content) } else { (String::new(), content) };
                let sign = if *is_folded { "???" } else { "!!!" };
                self.indented(&format!("{sign} {kind}{}", call_out_title(kind, &title)), content)
            }
            Directive::Tab => {
                let (title, content) = self.take_title(content);
                self.indented(&format!("=== \"{title}\""), content)
            }
            Directive::Tabs => self.blocks(content).replacen("=== \"", "===! \"", 1),
            Directive::Rubric => format!("<strong>{}</strong>", self.take_title(content).0),
            Directive::Picture { path, options } => {
                let caption = self.blocks(content);
                with_caption(picture(path, options), &caption)
            }
            Directive::Code { language, options, text } => {
                fenced(&format!("{}{options}", language.as_ref().unwrap_or(&self.language)), text)
            }
            Directive::Table { header_rows, is_titled } => {
                let (title, content) =
                    if *is_titled { self.take_title(content) } else { (String::new(), content) };
                with_caption(self.listed_table(content, *header_rows), &title)
            }
            Directive::Highlight(language) => {
                self.language = language.clone();
                String::new()
            }
            Directive::Label(name) => anchor(name),
            Directive::Toctree(toctree) if toctree.is_hidden => String::new(),
            Directive::Toctree(toctree) => {
                let entries =
                    toctree.entries(&self.document.file, self.outlines.files, self.outlines.root);
                let list = self.contents(&entries, toctree.max_depth.min(MAX_LISTED_DEPTH));
                let caption = toctree
                    .caption
                    .as_ref()
                    .map(|caption| format!("<strong>{}</strong>\n\n", escape(caption)));
                caption.unwrap_or_default() + &list
            }
            Directive::Group => self.blocks(content),
        }
    }

    fn paragraph(&mut self, inlines: &[Inline]) -> String {
        let text = self.inlines(inlines);

        // These would start another kind of block.
        pattern!(r"^([0-9]*)([.)] )|^()([-+#=:/]|[!?]{3})")
            .replace(text.trim(), "${1}\\${2}${4}")
            .into_owned()
    }

    fn take_title<'b>(&mut self, content: &'b [Block]) -> (String, &'b [Block]) {
        match content {
            [Block::Para(title) | Block::Plain(title), rest @ ..] => {
                (self.inlines(title).trim().to_owned(), rest)
            }
            _ => (String::new(), content),
        }
    }

    fn indented(&mut self, first_line: &str, content: &[Block]) -> String {
        hang(format!("{first_line}\n\n{}", self.blocks(content)).trim_end(), 4)
    }

    /// A directive in a drawn table, which only pandoc has seen.
    fn division(&mut self, (id, classes, _): &Attr, content: &[Block]) -> String {
        let text = match (classes.first(), content) {
            (Some(kind), [Block::Div((_, inner, _), _), rest @ ..]) if inner == &["title"] => {
                self.indented(&format!("!!! {kind}"), rest)
            }
            _ => self.blocks(content),
        };

        if id.is_empty() { text } else { format!("{}\n\n{text}", anchor(id)) }
    }

    /// Authors often indent a list or code without meaning to quote it.
    fn quote(&mut self, content: &[Block]) -> String {
        let text = self.blocks(content);
        if !content.iter().any(|block| matches!(block, Block::Para(_))) {
            return text;
        }

        let lines: Vec<String> =
            text.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect();
        lines.join("\n")
    }

    fn list(&mut self, items: &[Vec<Block>], marker: impl Fn(usize) -> String) -> String {
        let mut written = Vec::new();

        for (index, item) in items.iter().enumerate() {
            let marker = marker(index);
            written.push(format!("{marker}{}", hang(&self.blocks(item), marker.len())));
        }
        written.join("\n")
    }

    fn definitions(&mut self, entries: &[(Vec<Inline>, Vec<Vec<Block>>)]) -> String {
        let mut written = Vec::new();

        for (term, meanings) in entries {
            let term = self.paragraph(term);
            written.push(format!("{term}\n:   {}", hang(&self.blocks(&meanings.concat()), 4)));
        }
        written.join("\n\n")
    }

    pub fn footnote(&mut self, content: &[Block]) -> String {
        let text = self.blocks(content);
        self.footnotes.push(text);
        format!("[^{}]", self.footnotes.len())
    }

    /// A list of pages, each with those that it lists, to `depth` levels.
    fn contents(&mut self, entries: &[Entry], depth: usize) -> String {
        let mut items = Vec::new();

        for entry in entries {
            let Some(target) = entry.target.as_ref().filter(|_| self.listed < MAX_LISTED_PAGES)
            else {
                break;
            };
            self.listed += 1;

            let title = entry.title.clone().unwrap_or_else(|| self.outlines.title_of(target));
            let url =
                if target.contains("://") { destination(target) } else { self.address_of(target) };
            let mut item = format!("- [{}]({url})", escape(&title));

            for (_, listed) in self.outlines.toctrees_of(target).iter().filter(|_| depth > 1) {
                item += &format!("\n{}", self.contents(listed, depth - 1));
            }
            items.push(hang(&item, 2));
        }
        items.join("\n")
    }
}

/// What follows a call-out's kind on its line.
fn call_out_title(kind: &str, title: &str) -> String {
    let title = match kind {
        "seealso" => "See also".to_owned(),
        "versionadded" => format!("New in {title}"),
        "versionchanged" => format!("Changed in {title}"),
        "deprecated" => format!("Deprecated since {title}"),
        _ if title.is_empty() => return String::new(),
        _ => title.to_owned(),
    };
    format!(" \"{title}\"")
}

fn picture(path: &str, options: &BTreeMap<String, String>) -> String {
    let description = options.get("alt").map_or("", String::as_str);
    let mut picture = format!("![{}]({})", escape(description), destination(path));

    let is_plain = |width: &&String| pattern!(r"^[0-9.]+ ?(px|%)?$").is_match(width);
    if let Some(width) = options.get("width").filter(is_plain) {
        picture += &format!("{{width=\"{}\"}}", width.replace(' ', "").trim_end_matches("px"));
    }

    match options.get("target") {
        Some(target) => format!("[{picture}]({})", destination(target)),
        None => picture,
    }
}

pub(super) fn with_caption(block: String, caption: &str) -> String {
    if caption.is_empty() { block } else { format!("{block}\n\n/// caption\n{caption}\n\n///") }
}
