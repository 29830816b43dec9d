//! Markdown, as safe HTML with anchors, call-outs, highlighted code, charts and live figures.

mod cache;
mod code;
mod figures;
mod outline;
mod parse;
mod render;
mod tags;

use std::sync::LazyLock;

pub use cache::{Cache, TEXTS_DRAWN};
pub use figures::Quotes;
use hpc_portal_base::secret;
pub use outline::{Heading, Outline, outline};

use super::{
    Published,
    records::{Item, Kind},
};

/// Stands for the reader's user name in HTML that all readers share. It is one plain word, so the
/// highlighter leaves it whole.
static READER: LazyLock<String> =
    LazyLock::new(|| format!("user{}", secret::id().replace(['-', '_'], "")));

/// What someone who has no cluster account sees in its place.
pub const ANY_USER: &str = "USER";

/// Where a text stands.
#[derive(Clone, Copy, Debug)]
pub struct RenderContext<'a> {
    /// The system whose page it is on. Its figures need no prefix there.
    pub system: Option<&'a str>,
    /// The level of its largest headings.
    pub top_heading: usize,
}

impl<'a> RenderContext<'a> {
    pub const PAGE: Self = Self { system: None, top_heading: 2 };

    pub fn on_system(slug: &'a str) -> Self {
        Self { system: Some(slug), top_heading: 3 }
    }
}

impl Published {
    /// HTML that is safe to put in a page, whoever wrote the Markdown. `user` is a Unix name, and
    /// those hold nothing that HTML would read.
    pub fn html(&self, markdown: &str, place: RenderContext, user: Option<&str>) -> String {
        let drawing = self.drawing(markdown, place);
        drawing.html.replace(READER.as_str(), user.unwrap_or(ANY_USER))
    }

    /// As `draw`, for each text of an item.
    pub async fn draw_item(&self, kind: Kind, slug: &str) {
        let texts = match kind {
            Kind::System => self.systems.get(slug).map(Item::prose),
            Kind::Doc => self.docs.get(slug).map(Item::prose),
            Kind::News => self.news.get(slug).map(Item::prose),
            Kind::Event => self.events.get(slug).map(Item::prose),
            Kind::Software | Kind::Template => None,
        };
        let place =
            if kind == Kind::System { RenderContext::on_system(slug) } else { RenderContext::PAGE };

        for text in texts.unwrap_or_default() {
            self.draw(text, place).await;
        }
    }
}

/// A batch script that a reader may see on some page, by the id in its "Open in the composer".
pub fn find_script(
    site: &Published,
    clearance: hpc_portal_api_types::visibility::Visibility,
    id: &str,
    user: Option<&str>,
) -> Option<String> {
    let readable = site.items().filter(|(.., item)| item.visibility() <= clearance);
    let mut scripts = readable.flat_map(|(kind, slug, item)| {
        let own = (kind == Kind::System).then_some(slug);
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
        Published::default().html(markdown, RenderContext::PAGE, Some("alice"))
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
    fn words_in_angle_brackets_stay_and_tags_do_not() {
        for (markdown, seen) in [
            ("ssh <username>@castor", "ssh <username>@castor"),
            ("sbatch --time=<time> <script> now", "sbatch --time=<time> <script> now"),
            ("<jobid>\nis its number", "<jobid>\nis its number"),
            ("<div>cd <path/to> &amp; <Your Name></div>", "cd <path/to> & <Your Name>"),
            ("copy <a> to <b> in <table>", "copy <a> to <b> in <table>"),
            ("Write <job>a</job>", "Write <job>a</job>"),
            ("<kbd>a</kbd><br><font>b</font><input type=text><!-- c -->", "ab"),
            ("<script>\na < b\n</script>\n\n<time>c</time>", "c"),
        ] {
            assert_eq!(crate::content::html_tree::text(&html(markdown)).unwrap().trim(), seen);
            assert_eq!(outline(&Published::default(), None, markdown).text.trim(), seen);
        }
    }

    #[test]
    fn what_one_text_can_make_is_bounded() {
        let mut site = Published::default();
        let system =
            hpc_portal_shared::system::System { name: "n".repeat(100_000), ..Default::default() };
        site.systems.insert("a".to_owned(), system);
        let filled = outline(&site, None, &"{{a.name}} ".repeat(1000));
        assert!(filled.text.len() < 2 << 20 && filled.faults[0].contains("1 MiB"));

        let chart = "```chart\ntitle = 'a'\nx.label = 'x'\ny.label = 'y'\n[[series]]\nname = 'b'\npoints = [[1, 2]]\n```\n";
        assert_eq!(html(&chart.repeat(102)).matches("at most 100 charts").count(), 2);
        assert!(!html(&format!("```sh\n# {}\n```", "a".repeat(2000))).contains("hl-"));

        let hidden_ends = "<div><!-- </div> -->".repeat(1000);
        assert_eq!(outline(&site, None, &hidden_ends).faults, [parse::TOO_INTRICATE]);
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
        for (unit, count) in [("> ", 60), ("<DIV>\n\n", 60), ("a <em>\n\n", 60), ("- a\n", 100_001)]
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
