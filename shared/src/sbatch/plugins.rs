//! The options that a site's SPANK plugins add to sbatch.

use serde::{Deserialize, Serialize};

use super::{getopt, table::OPTIONS, words::Word};
use crate::submission::Problem;

/// How the variable that carries an option to its plugin begins.
pub const VARIABLE_PREFIX: &str = "_SLURM_SPANK_OPTION_";

/// One option of one plugin, as a site declares it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginOption {
    /// The name in the plugin's `SPANK_PLUGIN(…)`.
    pub plugin: String,
    pub option: String,
    #[serde(default)]
    pub value: PluginValue,
    #[serde(default)]
    pub effect: PluginEffect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginValue {
    #[default]
    Required,
    Optional,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginEffect {
    /// The plugin acts on the node, for the script and its steps.
    #[default]
    Job,
    /// The script runs inside a container, whose variables a login profile would spoil.
    Container,
    /// The plugin acts inside sbatch and srun. Without sbatch, only the steps get it.
    Steps,
}

/// A well-known plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    Pyxis,
    Uenv,
    CscsContainerEngine,
}

const PYXIS_OPTIONS: [(&str, PluginValue, PluginEffect); 16] = [
    ("container-image", PluginValue::Required, PluginEffect::Container),
    ("container-name", PluginValue::Required, PluginEffect::Container),
    ("container-env", PluginValue::Required, PluginEffect::Job),
    ("container-mounts", PluginValue::Required, PluginEffect::Job),
    ("container-save", PluginValue::Required, PluginEffect::Job),
    ("container-unshare", PluginValue::Required, PluginEffect::Job),
    ("container-workdir", PluginValue::Required, PluginEffect::Job),
    ("container-entrypoint", PluginValue::None, PluginEffect::Job),
    ("container-entrypoint-log", PluginValue::None, PluginEffect::Job),
    ("container-mount-home", PluginValue::None, PluginEffect::Job),
    ("container-readonly", PluginValue::None, PluginEffect::Job),
    ("container-remap-root", PluginValue::None, PluginEffect::Job),
    ("container-writable", PluginValue::None, PluginEffect::Job),
    ("no-container-entrypoint", PluginValue::None, PluginEffect::Job),
    ("no-container-mount-home", PluginValue::None, PluginEffect::Job),
    ("no-container-remap-root", PluginValue::None, PluginEffect::Job),
];

const UENV_OPTIONS: [(&str, PluginValue, PluginEffect); 3] = [
    ("uenv", PluginValue::Required, PluginEffect::Steps),
    ("view", PluginValue::Required, PluginEffect::Steps),
    ("repo", PluginValue::Required, PluginEffect::Steps),
];

/// CSCS's container engine is pyxis with this one option more.
const CSCS_ENVIRONMENT: (&str, PluginValue, PluginEffect) =
    ("environment", PluginValue::Required, PluginEffect::Container);

impl Preset {
    const ALL: [Self; 3] = [Self::Pyxis, Self::Uenv, Self::CscsContainerEngine];

    pub fn options(self) -> Vec<PluginOption> {
        let (plugin, rows) = match self {
            Self::Pyxis => ("pyxis", PYXIS_OPTIONS.to_vec()),
            Self::Uenv => ("uenv-mount", UENV_OPTIONS.to_vec()),
            Self::CscsContainerEngine => {
                ("pyxis", [&PYXIS_OPTIONS[..], &[CSCS_ENVIRONMENT]].concat())
            }
        };

        rows.into_iter()
            .map(|(option, value, effect)| PluginOption {
                plugin: plugin.to_owned(),
                option: option.to_owned(),
                value,
                effect,
            })
            .collect()
    }

    fn title(self) -> &'static str {
        match self {
            Self::Pyxis => "the container plugin pyxis",
            Self::Uenv => "the plugin uenv",
            Self::CscsContainerEngine => "CSCS's container engine",
        }
    }
}

impl PluginOption {
    /// The variable in which sbatch hands the option to its plugin.
    pub fn variable(&self) -> String {
        let name = format!("{}_{}", self.plugin, self.option);
        let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        format!("{VARIABLE_PREFIX}{name}")
    }
}

/// One use of a plugin's option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginSetting {
    pub declared: PluginOption,
    /// The value, which is empty for a flag.
    pub value: String,
    /// The script's line. It is absent for an option that was given beside the script.
    pub line: Option<usize>,
}

impl PluginSetting {
    pub(super) fn new(
        declared: &PluginOption,
        value: Option<&str>,
        line: Option<usize>,
    ) -> Result<Self, String> {
        let name = &declared.option;

        match (declared.value, value) {
            (PluginValue::Required, None) => Err(format!("--{name} needs a value.")),
            (PluginValue::None, Some(_)) => Err(format!("--{name} takes no value.")),
            (_, Some(text)) if text.contains(char::is_control) => {
                Err(format!("--{name}: write one line of text."))
            }
            (_, value) => Ok(Self {
                declared: declared.clone(),
                value: value.unwrap_or_default().to_owned(),
                line,
            }),
        }
    }
}

/// Takes the plugins' options out of `words`, and leaves the rest for sbatch's own.
pub(super) fn take_settings(
    words: &mut Vec<Word>,
    declared: &[PluginOption],
    problems: &mut Vec<Problem>,
) -> Vec<PluginSetting> {
    let mut settings = Vec::new();
    let mut remaining = std::mem::take(words).into_iter().peekable();

    while let Some(word) = remaining.next() {
        let Some((name, attached)) = unknown_long_option(&word.text) else {
            let takes_next = getopt::takes_next(&word);
            words.push(word);
            if takes_next {
                words.extend(remaining.next());
            }
            continue;
        };

        if let Some(option) = find_declared(name, declared) {
            let takes_next = attached.is_none() && option.value == PluginValue::Required;
            let next = if takes_next { remaining.next() } else { None };
            let value = attached.or(next.as_ref().map(|next| next.text.as_str()));

            match PluginSetting::new(option, value, Some(word.line)) {
                Ok(setting) => settings.push(setting),
                Err(why) => problems.push(Problem::error(why).at_line(word.line)),
            }
        } else if let Some(problem) =
            ambiguity_error(name, declared).or_else(|| undeclared_error(name))
        {
            if attached.is_none() {
                remaining.next_if(|next| !next.text.starts_with('-'));
            }
            problems.push(problem.at_line(word.line));
        } else {
            words.push(word);
        }
    }
    settings
}

/// The name and the attached value of a long option that is not one of sbatch's own.
pub(super) fn unknown_long_option(word: &str) -> Option<(&str, Option<&str>)> {
    let long = word.strip_prefix("--")?;
    let (name, value) = match long.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (long, None),
    };

    let is_sbatch_option = OPTIONS.iter().any(|known| known.name.starts_with(name));
    (!is_sbatch_option).then_some((name, value))
}

/// The declared option that `name` means. As with sbatch's own options, the start of a name is
/// enough if only one begins so.
fn find_declared<'a>(name: &str, declared: &'a [PluginOption]) -> Option<&'a PluginOption> {
    let candidates: Vec<&PluginOption> =
        declared.iter().filter(|known| known.option.starts_with(name)).collect();

    match candidates.as_slice() {
        [only] => Some(only),
        several => several.iter().copied().find(|known| known.option == name),
    }
}

fn ambiguity_error(name: &str, declared: &[PluginOption]) -> Option<Problem> {
    let candidates = declared.iter().filter(|known| known.option.starts_with(name));
    let options: Vec<String> = candidates.map(|known| format!("--{}", known.option)).collect();
    if options.len() < 2 {
        return None;
    }

    let options = options.join(", ");
    Some(Problem::error(format!("--{name} is the start of {options}. Write it out.")))
}

/// The error for a well-known plugin's option that the site does not declare.
pub(super) fn undeclared_error(name: &str) -> Option<Problem> {
    let has_option = |preset: &Preset| preset.options().iter().any(|known| known.option == name);
    let preset = Preset::ALL.into_iter().find(has_option)?;

    Some(Problem::error(format!(
        "--{name} is probably an option of {}, which the portal does not pass on for this \
         system. Put it on the srun line of your script, or ask your centre to declare the plugin.",
        preset.title()
    )))
}

/// The one warning for options that sbatch would have acted on by itself. It stands at the first.
pub(super) fn steps_only_warning(settings: &[PluginSetting]) -> Option<Problem> {
    let setting = settings.iter().find(|setting| setting.declared.effect == PluginEffect::Steps)?;
    let warning = Problem::warning(format!(
        "--{} holds for what the script starts with srun, but not for the script's own commands. \
         Its plugin does that part inside sbatch, which the portal does not run.",
        setting.declared.option
    ));

    Some(Problem { line: setting.line, ..warning })
}
