//! Icons. Material's four sets are all drawn with Font Awesome's nearest.

use font_awesome_as_a_crate::{Type, svg};

pub const MAX_PER_TEXT: usize = 500;

/// Words of the other sets, and of Font Awesome's earlier releases, with its present ones.
const SYNONYMS: [(&str, &str); 24] = [
    ("account", "user"),
    ("alert", "triangle-exclamation"),
    ("api", "plug"),
    ("chip", "microchip"),
    ("close", "xmark"),
    ("cog", "gear"),
    ("console", "terminal"),
    ("earth", "globe"),
    ("email", "envelope"),
    ("garage", "warehouse"),
    ("harddisk", "hard-drive"),
    ("help", "circle-question"),
    ("home", "house"),
    ("information", "circle-info"),
    ("jupyter", "book-open"),
    ("magnify", "magnifying-glass"),
    ("monitor", "desktop"),
    ("open", "arrow-up-right-from-square"),
    ("package", "box-open"),
    ("search", "magnifying-glass"),
    ("tools", "screwdriver-wrench"),
    ("visual", "code"),
    ("web", "globe"),
    ("zap", "bolt"),
];

/// The SVG for a name such as `octicons-arrow-right-24`.
pub fn find(name: &str) -> Option<&'static str> {
    let is_style = |word: &&str| matches!(*word, "solid" | "regular" | "brands");
    let words: Vec<&str> = name.split('-').skip(1).skip_while(is_style).take(6).collect();

    // The first words say what it shows, and the last only how: `robot-outline`.
    let starts = (1..=words.len()).rev().map(|count| words[..count].join("-"));
    starts.into_iter().find_map(|start| by_name(&start))
}

fn by_name(name: &str) -> Option<&'static str> {
    let synonym = SYNONYMS.iter().find(|(word, _)| *word == name);
    let name = synonym.map_or(name, |(_, synonym)| synonym);

    svg(Type::Solid, name).or_else(|_| svg(Type::Brands, name)).ok()
}
