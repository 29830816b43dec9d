//! A page that only sends the browser on to another becomes a redirect.

use std::collections::HashMap;

use hpc_portal_markup::{Element, html_tags, parse, pattern, walk};

use crate::{
    Note,
    draft::{Drafts, quoted},
    folder, old_address,
};

pub(super) fn into_redirects(drafts: &mut Drafts) {
    let targets: Vec<Option<String>> =
        drafts.pages.iter().map(|draft| target_of(&draft.page.body)).collect();

    let real_pages = drafts.pages.iter().zip(&targets).filter(|(_, target)| target.is_none());
    let files: HashMap<String, String> = real_pages
        .map(|(draft, _)| (old_address::normalise(&draft.old_path), draft.page.file.clone()))
        .collect();

    for (mut draft, target) in std::mem::take(&mut drafts.pages).into_iter().zip(targets) {
        if let Some(target) = target {
            // The site may have been served with a folder for each page.
            let dirs = [folder::split(&draft.old_path).0, draft.old_path.trim_end_matches(".html")];
            let mut paths = dirs.into_iter().filter_map(|dir| folder::resolve("", dir, &target));

            if let Some(file) = paths.find_map(|path| files.get(&old_address::normalise(&path))) {
                drafts.notes.push(Note::on_file(
                    &draft.page.file,
                    format!("It became a redirect to {file}."),
                ));
                drafts.redirects.push((draft.old_path.clone(), file.clone()));
                continue;
            }
            draft
                .notes
                .add(&target, format!("It no longer sends its readers on to {}.", quoted(&target)));
        }
        drafts.pages.push(draft);
    }
}

/// Where a page's `<meta http-equiv="refresh">` leads.
fn target_of(markdown: &str) -> Option<String> {
    if !markdown.contains("<meta") {
        return None;
    }
    let mut target = None;

    walk(&parse(markdown).ok()?.nodes, &mut |node| {
        let Element::Html { html, .. } = &node.element else { return };
        let contents = html_tags::tags(html)
            .filter(|tag| tag.name == "meta")
            .filter_map(|tag| tag.attribute("content"));

        for content in contents {
            if let Some(found) =
                pattern!(r"(?i)^ *[0-9]+ *; *url *= *'?([^'#]+)").captures(&content.value)
            {
                target = Some(found[1].to_owned());
            }
        }
    });
    target
}
