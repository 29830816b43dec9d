//! Pointing a page's links and pictures at what the site's files become.

use std::{collections::HashSet, ops::Range};

use anyhow::Result;
use hpc_portal_markup::{Definition, Element, Node, Target, html_tags, parse, plain_text, walk};
use html_escape::encode_double_quoted_attribute;
use percent_encoding::percent_decode_str;

use super::{
    attachments::{Attachments, is_picture},
    embeds,
    headings::python_heading_id,
    index::{Index, IndexedPage},
};
use crate::{
    draft::{Draft, Notes, quoted},
    edits::{Edits, destination, escape},
    folder,
};

pub(super) fn follow(
    draft: &mut Draft,
    index: &Index,
    attachments: &mut Attachments,
) -> Result<()> {
    let body = &draft.page.body;
    let Ok(document) = parse(body) else { return Ok(()) };

    let mut linker = Linker {
        body,
        file: &draft.page.file,
        served_dir: served_dir(&index.root, &draft.old_path),
        index,
        attachments,
        notes: &mut draft.notes,
        edits: Edits::default(),
    };

    let mut nodes = Vec::new();
    walk(&document.nodes, &mut |node| nodes.push(node));

    let mut used_urls = HashSet::new();
    for node in nodes {
        if let Element::Link(target) | Element::Image(target) = &node.element {
            used_urls.insert(&target.url);
        }

        match &node.element {
            Element::Link(target) => linker.link(node, target)?,
            Element::Image(target) => linker.image(node, target)?,
            Element::Html { .. } => linker.html(node.span.clone())?,
            _ => {}
        }
    }

    for definition in
        document.definitions.iter().filter(|definition| used_urls.contains(&definition.url))
    {
        linker.definition(definition)?;
    }

    draft.page.body = linker.edits.apply(body);
    Ok(())
}

/// The folder from which a browser follows the page's relative links on the old site.
fn served_dir(root: &str, old_path: &str) -> String {
    let (dir, _) = folder::split(old_path);
    folder::resolve(root, root, dir).unwrap_or_default()
}

struct Linker<'a, 'f> {
    body: &'a str,
    file: &'a str,
    served_dir: String,
    index: &'a Index,
    attachments: &'a mut Attachments<'f>,
    notes: &'a mut Notes,
    edits: Edits,
}

struct Resolved {
    url: String,
    /// The name under which a browser should save the file.
    download_name: Option<String>,
}

impl Linker<'_, '_> {
    fn link(&mut self, node: &Node, target: &Target) -> Result<()> {
        if let Some(name) = &target.undefined_name {
            self.cross_reference(node, name.trim_matches('`'));
        } else if target.is_inline
            && let Some(resolved) = self.resolve(&target.url)?
        {
            self.set_destination(node, target, &resolved.url);

            if let Some(name) = resolved.download_name
                && !self.body[node.span.end..].starts_with('{')
            {
                self.edits.insert(node.span.end, format!("{{download=\"{}\"}}", escape(&name)));
            }
        }
        Ok(())
    }

    fn image(&mut self, node: &Node, target: &Target) -> Result<()> {
        if embeds::is_remote(&target.url) && self.index.path_on_site(&target.url).is_none() {
            let description = plain_text(&node.children);
            let is_linked = self.body[..node.span.start].ends_with('[');
            let words = escape(&embeds::picture_words(&target.url, &description));

            let replacement = match embeds::fetch(&target.url, self.attachments, self.notes) {
                Some(url) => format!("![{}]({url})", escape(&description)),
                None if is_linked => words,
                None => format!("[{words}]({})", destination(&target.url)),
            };
            self.edits.replace(node.span.clone(), replacement);
        } else if target.is_inline
            && let Some(resolved) = self.resolve(&target.url)?
        {
            self.set_destination(node, target, &resolved.url);
        }
        Ok(())
    }

    /// Makes a link of `[text][anchor]`, where the anchor may be on any page.
    fn cross_reference(&mut self, node: &Node, name: &str) {
        let written = &self.body[node.span.clone()];
        let as_heading = python_heading_id(name);

        let found = [name, &as_heading].into_iter().filter(|anchor| !anchor.is_empty()).find_map(
            |anchor| {
                let own_page = self.index.by_file(self.file).filter(|page| page.has_anchor(anchor));
                Some((own_page.or_else(|| self.index.by_anchor(anchor))?, anchor))
            },
        );
        let Some((page, anchor)) = found else {
            let note = format!("{} names no link or anchor, and stays as text.", quoted(name));
            self.notes.add(&format!("[{name}]"), note);
            return;
        };

        // The parser leaves the last brackets of `[anchor][]` out of the link.
        let Range { start, end } = node.span;
        let name = match written.rfind("][") {
            _ if self.body[end..].starts_with("[]") => end..end + 2,
            Some(offset) => start + offset + 1..end,
            None => return,
        };

        if node.children.is_empty() {
            self.edits.insert(start + 1, escape(&page.title));
        }
        self.edits.replace(name, format!("({})", destination(&page.url_of(anchor))));
    }

    fn set_destination(&mut self, node: &Node, target: &Target, url: &str) {
        let text_end = node.children.last().map_or(node.span.start, |last| last.span.end);
        let Some(offset) = self.body.get(text_end..node.span.end).and_then(|rest| rest.find("]("))
        else {
            return;
        };

        let title = match target.title.as_str() {
            "" => String::new(),
            title => format!(" \"{}\"", escape(title).replace('"', "\\\"").replace('\n', " ")),
        };
        self.edits
            .replace(text_end + offset..node.span.end, format!("]({}{title})", destination(url)));
    }

    fn definition(&mut self, definition: &Definition) -> Result<()> {
        let written = &self.body[definition.span.clone()];
        let Some(label_end) = written.find("]:") else { return Ok(()) };

        if let Some(offset) = written[label_end..].find(&definition.url)
            && let Some(resolved) = self.resolve(&definition.url)?
        {
            let start = definition.span.start + label_end + offset;
            self.edits.replace(start..start + definition.url.len(), destination(&resolved.url));
        }
        Ok(())
    }

    fn html(&mut self, span: Range<usize>) -> Result<()> {
        let in_body = |inner: Range<usize>| span.start + inner.start..span.start + inner.end;

        for tag in html_tags::tags(&self.body[span.clone()]) {
            let is_own = |url: &str| self.index.path_on_site(url).is_some();
            if let Some(link) = embeds::replace(&tag, is_own, self.attachments, self.notes) {
                self.edits.replace(in_body(tag.span), link);
                continue;
            }

            if let Some(address) = tag.address()
                && let Some(resolved) = self.resolve(&address.value)?
            {
                let mut value = format!("\"{}\"", encode_double_quoted_attribute(&resolved.url));
                if let Some(name) = resolved.download_name.filter(|_| tag.name == "a") {
                    value += &format!(" download=\"{}\"", encode_double_quoted_attribute(&name));
                }
                self.edits.replace(in_body(address.span), value);
            }
        }
        Ok(())
    }

    /// What an address becomes, or `None` if it stays as it is.
    fn resolve(&mut self, url: &str) -> Result<Option<Resolved>> {
        let (address, anchor) = url.split_once('#').unwrap_or((url, ""));
        let address = address.split('?').next().unwrap_or_default();
        let anchor = percent_decode_str(anchor).decode_utf8_lossy();

        if address.is_empty() {
            let own_page = self.index.by_file(self.file);
            let resolved = own_page.map(|page| self.on_page(page, &anchor, url));
            return Ok(
                resolved.filter(|resolved| !anchor.is_empty() && !resolved.url.contains('#'))
            );
        }

        let Some(path) = self.index.path_on_site(address) else { return Ok(None) };
        let path = percent_decode_str(path).decode_utf8_lossy();

        // A link may be written from the file, or from the address at which that was served.
        let dirs = [folder::split(self.file).0, &self.served_dir];
        let paths: Vec<String> =
            dirs.iter().filter_map(|dir| folder::resolve(&self.index.root, dir, &path)).collect();

        let by_file = paths.iter().find_map(|path| self.index.by_file(path));
        let by_address = || paths.iter().rev().find_map(|path| self.index.by_served_path(path));
        if let Some(page) = by_file.or_else(by_address) {
            return Ok(Some(self.on_page(page, &anchor, url)));
        }

        if let Some(file) = paths.iter().find(|path| self.may_attach(path)) {
            return self.attach(file, &anchor).map(Some);
        }

        if !embeds::is_remote(url) {
            self.notes.add(address, format!("{} leads to nothing in the folder.", quoted(url)));
        }
        Ok(None)
    }

    /// A page that was skipped must not come back as a file to download.
    fn may_attach(&self, path: &str) -> bool {
        self.attachments.folder.contains(path)
            && folder::below(&self.index.root, path).is_some()
            && !folder::is_markdown(path)
    }

    fn attach(&mut self, file: &str, anchor: &str) -> Result<Resolved> {
        let mut url = self.attachments.attach(file)?;
        if !anchor.is_empty() {
            url = format!("{url}#{anchor}");
        }

        let name = folder::split(file).1.replace(['"', '{', '}'], "");
        Ok(Resolved { url, download_name: (!is_picture(file)).then_some(name) })
    }

    fn on_page(&mut self, page: &IndexedPage, anchor: &str, written: &str) -> Resolved {
        if !page.has_anchor(anchor) {
            let note = format!("{} names a heading that is not on that page.", quoted(written));
            self.notes.add(&format!("#{anchor}"), note);
        }
        Resolved { url: page.url_of(anchor), download_name: None }
    }
}
