//! The options of one job, after sbatch's checks.

use super::{
    getopt::Source,
    pitfalls,
    table::{self, Fate, Known, Takes},
    values,
};
use crate::{
    submission::{Edit, Problem},
    units::{self, TimeLimit, whole_number},
};

/// One use of an option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The option's long name.
    pub name: &'static str,
    /// The value, which is empty for a flag.
    pub value: String,
    /// The script's line. It is absent for an option that was given beside the script.
    pub line: Option<usize>,
    component: usize,
    /// How the setting is written. It is absent unless that is in an `#SBATCH` line.
    pub(super) source: Option<Source>,
}

impl Setting {
    pub(super) fn new(name: &'static str, value: &str, line: Option<usize>) -> Self {
        let name = if name == "tasks-per-node" { "ntasks-per-node" } else { name };
        Self { name, value: value.to_owned(), line, component: 0, source: None }
    }

    pub(super) fn written_as(self, source: Source) -> Self {
        Self { source: Some(source), ..self }
    }

    pub fn error(&self, message: impl Into<String>) -> Problem {
        Problem { line: self.line, ..Problem::error(message).about(self.name) }
    }

    pub fn warning(&self, message: impl Into<String>) -> Problem {
        Problem { line: self.line, ..Problem::warning(message).about(self.name) }
    }

    /// An error that says why the option cannot be passed on, and offers to take it out.
    pub fn refusal(&self, why: &str) -> Problem {
        self.error(format!("--{} cannot be used here: {why}.", self.name))
            .with_fix("Remove it", self.removal())
    }

    pub fn change_to(&self, value: &str) -> Edit {
        Edit::Set { component: self.component, option: self.name.into(), value: value.into() }
    }

    pub fn removal(&self) -> Edit {
        Edit::Remove { component: self.component, option: self.name.into() }
    }

    /// Reports what is wrong with the setting, and returns whether it stands.
    fn check(&self, problems: &mut Vec<Problem>) -> bool {
        let Some(option) = table::by_name(self.name) else { return false };

        if let Some(problem) = self.rejection(option) {
            problems.push(problem);
            return false;
        }

        problems.extend(pitfalls::unexpanded(self).or_else(|| pitfalls::small_unit(self)));
        true
    }

    /// Why the setting is not passed on, if it is not.
    fn rejection(&self, option: &Known) -> Option<Problem> {
        match option.fate {
            Fate::Refused(why) => Some(self.refusal(why)),
            Fate::Needless(why) => {
                Some(self.warning(format!("--{} does nothing here: {why}.", self.name)))
            }
            Fate::Translated => self.value_error(option.takes),
        }
    }

    fn value_error(&self, takes: Takes) -> Option<Problem> {
        let kind = match takes {
            Takes::Nothing | Takes::Optional(_) if self.value.is_empty() => return None,
            Takes::Nothing => return Some(self.error(format!("--{} takes no value.", self.name))),
            Takes::Value(kind) | Takes::Optional(kind) => kind,
        };

        let why = kind.check(&self.value).err()?;
        let problem = self.error(format!("--{}: {why}", self.name));
        match kind.likely_meant(&self.value) {
            Some(meant) => Some(problem.with_fix(format!("Use {meant}"), self.change_to(&meant))),
            None => Some(problem),
        }
    }
}

/// What an option is about. Options that say the same thing in different ways have one subject.
fn subject(name: &str) -> &str {
    if name.starts_with("mem-per-") { "mem" } else { without_negation(name) }
}

fn without_negation(name: &str) -> &str {
    name.trim_start_matches("no-")
}

/// Pairs of options that a job cannot have both of.
const CONFLICTING_OPTIONS: [(&str, &str); 12] = [
    ("mem", "mem-per-cpu"),
    ("mem", "mem-per-gpu"),
    ("mem-per-cpu", "mem-per-gpu"),
    ("cpus-per-task", "cpus-per-gpu"),
    ("ntasks-per-gpu", "gpus-per-task"),
    ("ntasks-per-gpu", "gpus-per-socket"),
    ("ntasks-per-gpu", "ntasks-per-node"),
    ("ntasks-per-gpu", "ntasks-per-tres"),
    ("ntasks-per-gpu", "tres-per-task"),
    ("exclusive", "oversubscribe"),
    ("core-spec", "thread-spec"),
    ("gpu-bind", "tres-bind"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    component: usize,
    /// The valid settings, in the order in which they take effect.
    settings: Vec<Setting>,
    invalid: Vec<Setting>,
}

impl Options {
    /// Checks the settings of one component. `previous` is the component before it in a
    /// heterogeneous job.
    pub(super) fn new(
        previous: Option<&Self>,
        written: Vec<Setting>,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let component = previous.map_or(0, |previous| previous.component + 1);
        let written = written.into_iter().map(|setting| Setting { component, ..setting });
        let (settings, invalid) = written.partition(|setting| setting.check(problems));

        let mut options = Self { component, settings, invalid };
        options.drop_overridden(problems);
        options.check_conflicts(problems);
        options.drop_ignored_hint(problems);
        options.check_mail_types(problems);
        options.check_layout(problems);

        if let Some(previous) = previous {
            options.inherit(previous);
        }
        options
    }

    fn inherit(&mut self, previous: &Self) {
        for setting in previous.iter().filter(|setting| table::is_inherited(setting.name)) {
            if self.iter().all(|own| subject(own.name) != subject(setting.name)) {
                self.settings.insert(0, Setting { component: self.component, ..setting.clone() });
            }
        }
    }

    fn drop_overridden(&mut self, problems: &mut Vec<Problem>) {
        let mut kept: Vec<Setting> = Vec::new();

        for setting in self.settings.drain(..).rev() {
            // Whether these add up depends on Slurm's release.
            let adds_up = setting.name == "mail-type";
            let overrides = |later: &&Setting| {
                !adds_up && without_negation(later.name) == without_negation(setting.name)
            };
            let Some(later) = kept.iter().find(overrides) else {
                kept.push(setting);
                continue;
            };

            let is_repeated = later.name == setting.name && later.value == setting.value;
            if !is_repeated && let Some(line) = later.line {
                let name = setting.name;
                let message = format!("This --{name} is ignored: line {line} overrides it.");
                problems.push(setting.warning(message));
            }
        }

        self.settings.extend(kept.into_iter().rev());
    }

    fn check_conflicts(&self, problems: &mut Vec<Problem>) {
        for (one, other) in CONFLICTING_OPTIONS {
            if self.has(one)
                && let Some(setting) = self.setting(other)
            {
                let problem = setting.error(format!("Use --{one} or --{other}, not both."));
                problems.push(problem.with_fix(format!("Remove --{other}"), setting.removal()));
            }
        }
    }

    fn drop_ignored_hint(&mut self, problems: &mut Vec<Problem>) {
        let rivals = ["ntasks-per-core", "threads-per-core", "extra-node-info"];

        if let Some(hint) = self.setting("hint")
            && let Some(rival) = rivals.iter().find(|rival| self.has(rival))
        {
            problems.push(hint.warning(format!("--hint is ignored beside --{rival}.")));
            self.settings.retain(|setting| setting.name != "hint");
        }
    }

    fn check_mail_types(&self, problems: &mut Vec<Problem>) {
        let Some(setting) = self.setting("mail-type") else { return };

        for name in setting.value.split(',') {
            if values::mail_events(name).is_empty() {
                let message = format!("There is no mail type “{name}”; it is ignored.");
                problems.push(setting.warning(message));
            }
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Setting> {
        self.settings.iter()
    }

    pub(super) fn including_invalid(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().chain(&self.invalid)
    }

    pub fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().rfind(|setting| setting.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.setting(name).is_some()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        Some(&self.setting(name)?.value)
    }

    /// The value for a form to show, even one that is wrong.
    pub fn written(&self, name: &str) -> Option<&str> {
        let invalid = self.invalid.iter().rfind(|setting| setting.name == name);
        let setting = invalid.or_else(|| self.setting(name))?;
        Some(&setting.value)
    }

    /// The job's name.
    /// The default is the one that sbatch gives to a script that comes from no file.
    pub fn job_name(&self) -> &str {
        self.get("job-name").unwrap_or("sbatch")
    }

    pub fn working_directory(&self, submitted_from: &str) -> String {
        values::path_from(submitted_from, self.get("chdir").unwrap_or_default())
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        whole_number(self.get(name)?)
    }

    pub fn mebibytes(&self, name: &str) -> Option<u64> {
        units::mebibytes(self.get(name)?).ok()
    }

    pub fn time(&self, name: &str) -> Option<TimeLimit> {
        self.get(name)?.parse().ok()
    }

    /// The first of `names` that is set, or else a stand-in that a problem and its fix can name.
    pub fn blame(&self, names: &[&'static str]) -> Setting {
        match names.iter().find_map(|name| self.setting(name)) {
            Some(setting) => setting.clone(),
            None => Setting { component: self.component, ..Setting::new(names[0], "", None) },
        }
    }
}
