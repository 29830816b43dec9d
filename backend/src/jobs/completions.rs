//! What the editor offers while a batch script is being typed.

use hpc_portal_api_types::software::Catalogue;
use hpc_portal_shared::{
    sbatch::{
        Options,
        plugins::{PluginOption, PluginValue},
        table::{Fate, Known, OPTIONS, Takes},
        values::{Kind, MAIL_EVENTS},
    },
    submission::{Choice, Field, Offer},
    words,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Completions {
    options: Vec<SbatchOption>,
    modules: Vec<Word>,
}

#[derive(Serialize)]
struct SbatchOption {
    name: String,
    short: Option<char>,
    needs_value: bool,
    /// The form of its value, where that helps.
    detail: &'static str,
    /// Whether the composer's form has a field for it.
    is_common: bool,
    values: Vec<Word>,
}

/// A word to type, and what is said beside it.
#[derive(Serialize)]
struct Word {
    label: String,
    detail: String,
}

impl Completions {
    pub fn new(offer: &Offer, plugins: &[PluginOption], catalogue: Option<&Catalogue>) -> Self {
        let usable = OPTIONS.iter().filter(|known| known.fate == Fate::Translated);
        let mut options: Vec<_> = usable.map(|known| SbatchOption::new(known, offer)).collect();
        options.extend(plugins.iter().map(SbatchOption::of_plugin));

        Self { options, modules: catalogue.map(modules_of).unwrap_or_default() }
    }
}

impl SbatchOption {
    fn new(known: &Known, offer: &Offer) -> Self {
        let kind = match known.takes {
            Takes::Nothing => None,
            Takes::Value(kind) | Takes::Optional(kind) => Some(kind),
        };
        let unset = Options::default();
        let field = Field::ALL
            .into_iter()
            .find(|field| *field != Field::GpuType && field.option(&unset) == known.name);

        let values = match field.and_then(|field| field.choices(offer, &unset)) {
            Some(choices) => choices.into_iter().filter_map(Word::of_choice).collect(),
            None => kind.map(keywords_of).unwrap_or_default(),
        };

        Self {
            name: known.name.to_owned(),
            short: known.short,
            needs_value: matches!(known.takes, Takes::Value(_)),
            detail: kind.map_or("", form_of),
            is_common: field.is_some(),
            values,
        }
    }

    fn of_plugin(declared: &PluginOption) -> Self {
        Self {
            name: declared.option.clone(),
            short: None,
            needs_value: declared.value == PluginValue::Required,
            detail: "",
            is_common: false,
            values: Vec::new(),
        }
    }
}

impl Word {
    fn new(label: &str, detail: &str) -> Self {
        Self { label: label.to_owned(), detail: detail.to_owned() }
    }

    /// A choice that the user may make. Its label starts with its value, and then gives facts.
    fn of_choice(choice: Choice) -> Option<Self> {
        let facts = choice.label.split_once(" · ").map_or("", |(_, facts)| facts);
        choice.is_allowed.then(|| Self::new(&choice.value, facts))
    }
}

fn keywords_of(kind: Kind) -> Vec<Word> {
    let keywords = match kind {
        Kind::OneOf(keywords) | Kind::ListOf(keywords) => keywords.to_vec(),
        Kind::MailTypes => [&["ALL"], &MAIL_EVENTS[..]].concat(),
        _ => Vec::new(),
    };
    keywords.into_iter().map(|keyword| Word::new(keyword, "")).collect()
}

fn form_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Count | Kind::Small | Kind::Large | Kind::Signed | Kind::Priority => "a number",
        Kind::Nodes => "a number, or least-most",
        Kind::Time => "hours:minutes:seconds",
        Kind::Moment => "such as now+1hour",
        Kind::Size => "such as 4G",
        Kind::Hosts => "names of nodes",
        Kind::Gpus => "[type:]number",
        Kind::Gres => "such as gpu:1",
        Kind::Array => "such as 1-100%10",
        Kind::Dependency => "such as afterok:123",
        Kind::Signal => "such as USR1@60",
        _ => "",
    }
}

/// What can follow `module load`: each version, with the modules that it needs first.
fn modules_of(catalogue: &Catalogue) -> Vec<Word> {
    let mut modules = Vec::new();

    for package in &catalogue.packages {
        for version in &package.modules {
            let quoted: Vec<String> = version.split_whitespace().map(words::shell_word).collect();
            let is_default = version.split_whitespace().last() == package.default.as_deref();

            modules.push(Word::new(&quoted.join(" "), if is_default { "default" } else { "" }));
        }
    }
    modules
}
