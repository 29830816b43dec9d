//! Telling HTML from words in angle brackets, such as `ssh <username>@castor`.

use std::collections::HashSet;

use pulldown_cmark::Event;

/// These are tags wherever they stand.
const TAGS: &str = "abbr acronym bdi bdo blockquote br caption center cite col colgroup dd \
    del details dfn div dl dt em figcaption h1 h2 h3 h4 h5 h6 hgroup hr img ins kbd li ol p pre \
    rp rt rtc ruby samp small span strike strong sub sup tbody td tfoot th thead tr tt ul wbr";

/// These are tags only with an attribute or an end tag: `sbatch --time=<time> <script>` has none.
const WORDS_TOO: &str = "a b code i q s table u \
    address area article aside audio base big body button canvas circle data \
    dialog embed fieldset figure font footer form frame frameset g head header html iframe input \
    label legend leptos-island link main map mark math menu meta meter nav nobr noscript object \
    optgroup option output param path picture progress rect script section select source style \
    summary svg template textarea time title track var video";

pub(super) struct Tags {
    certain: HashSet<&'static str>,
    possible: HashSet<&'static str>,
}

impl Tags {
    /// For one text, whose pieces of HTML these are.
    pub(super) fn of<'a>(pieces: impl Iterator<Item = &'a str>) -> Self {
        let mut certain: HashSet<&str> = TAGS.split(' ').collect();
        let possible: HashSet<&str> = WORDS_TOO.split(' ').collect();

        for end_tag in pieces.flat_map(|html| html.split("</").skip(1)) {
            certain.extend(possible.get(name(end_tag).as_str()).copied());
        }
        Self { certain, possible }
    }

    /// The event, in which each `<` that starts no tag is text.
    pub(super) fn sort<'a>(&self, event: Event<'a>) -> Event<'a> {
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

    /// `after` is what follows a `<`.
    fn is_markup(&self, after: &str) -> bool {
        if after.starts_with(['!', '?']) {
            return true;
        }

        let name = name(after.strip_prefix('/').unwrap_or(after));
        let inside = after.split('>').next().unwrap_or_default();
        self.certain.contains(name.as_str())
            || (self.possible.contains(name.as_str()) && inside.contains('='))
    }
}

fn name(tag: &str) -> String {
    let mut words =
        tag.split(|sign: char| sign.is_ascii_whitespace() || sign == '/' || sign == '>');
    words.next().unwrap_or_default().to_ascii_lowercase()
}
