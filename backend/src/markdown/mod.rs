//! Markdown, as safe HTML with anchors, call-outs, highlighted code, charts and live figures.

mod code;
mod figures;
mod outline;
mod parse;
mod render;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

pub use outline::{Heading, Outline, outline};

use crate::{content::Published, secret};

/// Stands for the reader's user name in HTML that all readers share. It is one plain word, so the
/// highlighter leaves it whole.
static READER: LazyLock<String> =
    LazyLock::new(|| format!("user{}", secret::id().replace(['-', '_'], "")));

/// What someone who has no cluster account sees in its place.
pub const ANY_USER: &str = "USER";

#[derive(Default)]
pub struct Cache(Mutex<HashMap<String, Arc<String>>>);

/// Where a text stands.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// The system whose page it is on. Its figures need no prefix there.
    pub system: Option<&'a str>,
    /// The level of its largest headings.
    pub top_heading: usize,
}

impl Place<'_> {
    pub const PAGE: Self = Self { system: None, top_heading: 2 };
}

impl Published {
    /// HTML that is safe to put in a page, whoever wrote the Markdown. `user` is a Unix name, and
    /// those hold nothing that HTML would read.
    pub fn html(&self, markdown: &str, place: Place, user: Option<&str>) -> String {
        let key = format!("{place:?} {}", secret::hash(markdown));
        let cache = || self.rendered.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = cache().get(&key).cloned();
        let html = kept.unwrap_or_else(|| {
            let html = Arc::new(render::html(self, place, markdown));
            cache().insert(key, html.clone());
            html
        });
        html.replace(READER.as_str(), user.unwrap_or(ANY_USER))
    }
}

/// A batch script that a reader may see on some page, by the id in its "Open in the composer".
pub fn find_script(
    site: &Published,
    clearance: crate::content::Visibility,
    id: &str,
    user: Option<&str>,
) -> Option<String> {
    let readable = site.items().filter(|(.., item)| item.visibility() <= clearance);
    let mut scripts = readable.flat_map(|(kind, slug, item)| {
        let own = (kind == crate::content::Kind::System).then_some(slug);
        item.prose()
            .into_iter()
            .filter(|text| text.contains("#SBATCH"))
            .flat_map(move |text| outline(site, own, text).scripts)
    });
    Some(
        scripts
            .find(|script| code::script_id(script) == id)?
            .replace(READER.as_str(), user.unwrap_or(ANY_USER)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn html(markdown: &str) -> String {
        Published::default().html(markdown, Place::PAGE, Some("alice"))
    }

    #[test]
    fn nothing_that_an_author_writes_can_run_or_pose_as_the_portal() {
        let pieces = [
            "<script>x</script>",
            "<img src=x onerror=x>",
            "[a](javascript:x)",
            "<a title=\"",
            "\">",
            "\n\n",
            "\n```sh\n",
            "\n```\n",
            "# ",
            "<form action=/a>",
            "<p style=color:red id=main class=masthead>",
            "<svg onload=x>",
            "<iframe>",
            "<!--",
            "<textarea>",
            "{{user}}",
            "`",
        ];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let markdown: String =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let page = html(&markdown);
            // What is in quotes is an attribute's text.
            let tags: String = page
                .split('<')
                .filter_map(|it| Some(it.split_once('>')?.0))
                .flat_map(|tag| tag.split('"').step_by(2))
                .collect();
            for banned in ["script", " on", "form", "style", "svg", "iframe", "textarea"] {
                assert!(!tags.contains(banned), "{markdown}\n{page}");
            }
            assert!(
                !["<a href=\"javascript", "id=\"main\"", "class=\"masthead"]
                    .iter()
                    .any(|it| page.contains(it)),
                "{page}"
            );
        }
    }

    #[test]
    fn headings_get_their_level_and_an_anchor_of_their_own() {
        let page = html("# Main\n## Use `x`\n# Main");
        assert!(
            page.starts_with("<h2>Main<a class=\"anchor\" id=\"main-2\"")
                && page.contains("<h3>")
                && page.contains("id=\"main-3\""),
            "{page}"
        );
        assert!(page.contains("href=\"#use-x\""), "{page}");
    }

    #[test]
    fn a_text_beyond_the_limits_stays_readable_and_its_editor_is_told() {
        let is_plain = |unit: &str, count| {
            let text = unit.repeat(count) + "end";
            assert!(html(&text).contains("end"));
            outline(&Published::default(), None, &text).faults == [parse::TOO_INTRICATE]
        };
        for (unit, count) in [("> ", 60), ("<DIV>\n\n", 60), ("a <b>\n\n", 60), ("- a\n", 100_001)]
        {
            assert!(is_plain(unit, count), "{unit}");
        }
        for unit in
            ["Run scancel <jobid>.\n\n", "<div><p>a<br></div>\n\n", "<!-- a -->\n", "- `a`\n"]
        {
            assert!(!is_plain(unit, 500), "{unit}");
        }
    }

    #[test]
    fn blocks_are_highlighted_and_only_a_batch_script_opens_in_the_composer() {
        let page = html(
            "```sh\n#!/bin/sh\n#SBATCH -t5\ncd /scratch/{{user}}\n```\n\n```diff\n-a\n+b\n```\n\n> [!WARNING]\n> Careful",
        );
        for part in ["hl-comment", "alice", "hl-inserted", "data-copy", "markdown-alert-warning"] {
            assert!(page.contains(part), "{part}: {page}");
        }
        assert_eq!(page.matches("Open in the composer").count(), 1);
    }
}
