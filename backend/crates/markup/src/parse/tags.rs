//! Telling HTML from words in angle brackets, such as `ssh <username>@castor`.

use std::collections::HashSet;

use pulldown_cmark::Event;

/// The names that are tags wherever they stand.
const CERTAIN_TAGS: &str = "abbr acronym bdi bdo blockquote br caption center cite col colgroup dd \
    del details dfn div dl dt em figcaption h1 h2 h3 h4 h5 h6 hgroup hr img ins kbd li ol p pre \
    rp rt rtc ruby samp small span strike strong sub sup tbody td tfoot th thead tr tt ul wbr";

/// The names that are tags only with an attribute or an end tag: `sbatch --time=<time> <script>`
/// has none.
const POSSIBLE_TAGS: &str = "a b code i q s table u \
    address area article aside audio base big body button canvas circle data \
    dialog embed fieldset figure font footer form frame frameset g head header html iframe input \
    label legend leptos-island link main map mark math menu meta meter nav nobr noscript object \
    optgroup option output param path picture progress rect script section select source style \
    summary svg template textarea time title track var video";

/// Whether HTML has a tag of this name.
pub fn is_known(name: &str) -> bool {
    CERTAIN_TAGS.split(' ').chain(POSSIBLE_TAGS.split(' ')).any(|known| known == name)
}

/// The names that count as tags in one text.
pub(super) struct TagNames {
    certain: HashSet<&'static str>,
    possible: HashSet<&'static str>,
}

impl TagNames {
    /// Takes the text's pieces of HTML, whose end tags make a possible name a certain one.
    pub(super) fn new<'a>(pieces: impl Iterator<Item = &'a str>) -> Self {
        let mut certain: HashSet<&str> = CERTAIN_TAGS.split(' ').collect();
        let possible: HashSet<&str> = POSSIBLE_TAGS.split(' ').collect();

        for end_tag in pieces.flat_map(|html| html.split("</").skip(1)) {
            if let Some(name) = possible.get(tag_name(end_tag).as_str()) {
                certain.insert(name);
            }
        }
        Self { certain, possible }
    }

    /// Makes text of each `<` in the event that starts no tag.
    pub(super) fn keep_words_as_text<'a>(&self, event: Event<'a>) -> Event<'a> {
        match event {
            Event::InlineHtml(html) if !self.is_markup(html.trim_start_matches('<')) => {
                Event::Text(html)
            }
            Event::Html(html) => Event::Html(self.escape_words(&html).into()),
            other => other,
        }
    }

    fn escape_words(&self, html: &str) -> String {
        let mut parts = html.split('<');
        let mut escaped = parts.next().unwrap_or_default().to_owned();

        for part in parts {
            escaped += if self.is_markup(part) { "<" } else { "&lt;" };
            escaped += part;
        }
        escaped
    }

    /// Whether what follows a `<` is a tag, a comment or a declaration.
    fn is_markup(&self, after_bracket: &str) -> bool {
        if after_bracket.starts_with(['!', '?']) {
            return true;
        }

        let name = tag_name(after_bracket.strip_prefix('/').unwrap_or(after_bracket));
        let inside = after_bracket.split('>').next().unwrap_or_default();

        self.certain.contains(name.as_str())
            || (self.possible.contains(name.as_str()) && inside.contains('='))
    }
}

fn tag_name(tag: &str) -> String {
    let ends_name = |sign: char| sign.is_ascii_whitespace() || sign == '/' || sign == '>';
    tag.split(ends_name).next().unwrap_or_default().to_ascii_lowercase()
}
