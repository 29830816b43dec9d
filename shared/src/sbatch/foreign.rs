//! `#PBS` and `#BSUB` lines, which sbatch translates and puts above `#SBATCH`.

use super::{
    Setting, getopt, header,
    table::{Fate, Known, flag, value},
    values::Kind::Text,
    words::{self, Line, Word},
};
use crate::{
    submission::{Edit, Problem},
    units::whole_number,
};

const NO_EQUIVALENT: &str = "Slurm has nothing like it";

static PBS_OPTIONS: &[Known] = &[
    value("begin", Text).short('a'),
    value("account", Text).short('A'),
    value("chdir", Text).short('d'),
    value("chdir", Text).short('w'),
    value("error", Text).short('e'),
    flag("hold").short('h'),
    value("array", Text).short('J'),
    value("array", Text).short('t'),
    value("resource_list", Text).short('l'),
    value("mail_options", Text).short('m'),
    value("mail-user", Text).short('M'),
    value("job-name", Text).short('N'),
    value("output", Text).short('o'),
    value("nice", Text).short('p'),
    value("partition", Text).short('q'),
    value("export", Text).short('v'),
    value("attributes", Text).short('W'),
    value("-c", Text).short('c').needless(NO_EQUIVALENT),
    value("-C", Text).short('C').needless(NO_EQUIVALENT),
    flag("-I").short('I').needless("a batch job is not interactive"),
    value("-j", Text).short('j').needless("Slurm joins errors to the output unless -e is given"),
    value("-k", Text).short('k').needless(NO_EQUIVALENT),
    value("-r", Text).short('r').needless("use #SBATCH --requeue or --no-requeue"),
    value("-S", Text).short('S').needless("the #! line names the shell"),
    value("-u", Text).short('u').needless("a job runs as you"),
    flag("-V").short('V').needless("a job gets your login environment"),
    flag("-z").short('z').needless(NO_EQUIVALENT),
];

static BSUB_OPTIONS: &[Known] = &[
    value("chdir", Text).short('c'),
    value("error", Text).short('e'),
    value("job-name", Text).short('J'),
    value("hosts", Text).short('m'),
    value("memory_limit", Text).short('M'),
    value("slots", Text).short('n'),
    value("output", Text).short('o'),
    value("partition", Text).short('q'),
    value("time", Text).short('W'),
    flag("exclusive").short('x'),
];

/// sbatch looks past the first command, but only past this many lines that are not comments.
const MAX_OTHER_LINES: usize = 100;

pub(super) fn is_foreign(line: &Line) -> bool {
    line.text.starts_with("#PBS") || line.text.starts_with("#BSUB")
}

pub(super) fn settings(script: &str, problems: &mut Vec<Problem>) -> Vec<Setting> {
    let has_bsub = words::lines(script).any(|line| line.text.starts_with("#BSUB"));
    let (mark, known) = if has_bsub { ("#BSUB", BSUB_OPTIONS) } else { ("#PBS", PBS_OPTIONS) };

    let mut words = directive_words(script, mark, problems);
    if let Some(first) = words.first() {
        let message = format!("{mark} lines are translated for Slurm, and win over #SBATCH lines.");
        let warning = Problem::warning(message).at_line(first.line);
        problems.push(warning.with_fix("Rewrite them as #SBATCH", Edit::Translate));
    }

    // LSF's `-cwd` is read as the short option `-c`.
    if has_bsub {
        for word in words.iter_mut().filter(|word| word.text == "-cwd") {
            word.text.truncate(2);
        }
    }

    let mut translation =
        Translation { mark, line: None, settings: Vec::new(), problems: Vec::new() };
    for setting in getopt::parse(words, known, problems) {
        translation.line = setting.line;
        let option = known.iter().find(|option| option.name == setting.name);
        match option.map(|option| option.fate) {
            Some(Fate::Needless(why)) => translation.ignore(setting.name, why),
            _ => translation.add_option(setting.name, &setting.value),
        }
    }

    problems.append(&mut translation.problems);
    translation.settings
}

/// The words of the lines that start with `mark`, as far down as sbatch reads them.
fn directive_words(script: &str, mark: &str, problems: &mut Vec<Problem>) -> Vec<Word> {
    let mut words = Vec::new();
    let mut other_lines = 0;

    for line in words::lines(script) {
        other_lines += usize::from(!line.text.starts_with('#'));
        let has_mark = line.text.starts_with(mark);

        if has_mark && other_lines <= MAX_OTHER_LINES {
            words.extend(line.checked_words(mark.len(), problems));
        } else if is_foreign(&line) {
            let why =
                if has_mark { "it is too far down" } else { "the script has #BSUB lines too" };
            let warning = Problem::warning(format!("This line is ignored: {why}."));
            problems.push(warning.at_line(line.number));
        }
    }

    if let Some(extra) = words.get(header::MAX_WORDS) {
        problems.push(header::too_many_words().at_line(extra.line));
        words.truncate(header::MAX_WORDS);
    }
    words
}

/// PBS's letters for when to send mail, as Slurm's `--mail-type`.
fn mail_type(letters: &str) -> String {
    const EVENTS: [(char, &str); 3] = [('b', "BEGIN"), ('e', "END"), ('a', "FAIL")];

    let letters = letters.to_ascii_lowercase();
    if letters.contains('n') {
        return "NONE".to_owned();
    }

    let wanted = EVENTS.iter().filter(|(letter, _)| letters.contains(*letter));
    let events: Vec<&str> = wanted.map(|(_, event)| *event).collect();
    events.join(",")
}

/// The Slurm settings that the other scheduler's options have given so far.
struct Translation {
    mark: &'static str,
    /// The line of the option that is being translated.
    line: Option<usize>,
    settings: Vec<Setting>,
    problems: Vec<Problem>,
}

impl Translation {
    fn set(&mut self, name: &'static str, value: &str) {
        self.settings.push(Setting::new(name, value, self.line));
    }

    /// Adds to the list that an option holds, or else starts that list.
    fn append(&mut self, name: &'static str, value: &str) {
        match self.settings.iter_mut().rfind(|setting| setting.name == name) {
            Some(earlier) => earlier.value += &format!(",{value}"),
            None => self.set(name, value),
        }
    }

    fn ignore(&mut self, what: &str, why: &str) {
        let problem = Problem::warning(format!("{} {what} is ignored: {why}.", self.mark));
        self.problems.push(Problem { line: self.line, ..problem });
    }

    fn add_option(&mut self, name: &'static str, value: &str) {
        match name {
            "resource_list" => value.split(',').for_each(|resource| self.add_resource(resource)),
            "attributes" => match value.strip_prefix("depend=") {
                Some(jobs) => self.set("dependency", jobs),
                None => self.ignore(&format!("-W {value}"), "the portal cannot pass it on"),
            },
            "mail_options" => self.set("mail-type", &mail_type(value)),
            "export" => self.append(name, value),
            "hosts" => self.set("nodelist", &value.replace(' ', ",")),
            "memory_limit" if whole_number(value).is_some() => {
                self.set("mem-per-cpu", &format!("{value}K"))
            }
            "memory_limit" => self.set("mem-per-cpu", value),
            "slots" => self.set("ntasks", value.rsplit(',').next().unwrap_or(value)),
            _ => self.set(name, value),
        }
    }

    fn add_resource(&mut self, resource: &str) {
        let (name, value) = resource.split_once('=').unwrap_or((resource, ""));

        match name.to_ascii_lowercase().as_str() {
            "walltime" | "cput" | "pcput" => self.set("time", value),
            "mem" => self.set("mem", value),
            "file" => self.set("tmp", value),
            "nice" => self.set("nice", value),
            "proc" => self.append("constraint", value),
            "accelerator" if value.eq_ignore_ascii_case("true") => self.append("gres", "gpu:1"),
            "naccelerators" => self.append("gres", &format!("gpu:{value}")),
            "nodes" => self.add_torque_nodes(value),
            "select" | "ncpus" | "mpiprocs" => self.add_chunk(resource),
            _ => self.ignore(&format!("-l {resource}"), "sbatch does not translate it"),
        }
    }

    /// Translates the value of Torque's `nodes`, such as `2:ppn=4:gpus=1`.
    fn add_torque_nodes(&mut self, text: &str) {
        let mut nodes = 0_u64;
        let mut tasks_per_node = 0_u64;
        let mut hosts = Vec::new();

        for part in text.split([':', '+']) {
            if let Some(count) = whole_number(part) {
                nodes = nodes.saturating_add(count);
            } else if let Some(count) = part.strip_prefix("ppn=").and_then(whole_number) {
                tasks_per_node = tasks_per_node.saturating_add(count);
            } else if let Some(gpus) = part.strip_prefix("gpus=") {
                self.set("gpus-per-node", gpus);
            } else {
                hosts.push(part);
            }
        }

        if nodes > 0 {
            self.set("nodes", &nodes.to_string());
        }
        if tasks_per_node > 0 {
            let tasks = tasks_per_node.saturating_mul(nodes.max(1));
            self.set("ntasks", &tasks.to_string());
        }
        if !hosts.is_empty() {
            self.set("nodelist", &hosts.join(","));
        }
    }

    /// Translates a chunk of PBS Pro, such as `select=2:ncpus=8:mpiprocs=4`.
    fn add_chunk(&mut self, text: &str) {
        let mut nodes = None;
        let mut cpus = None;
        let mut tasks = None;

        for part in text.split(':') {
            let (name, value) = part.split_once('=').unwrap_or((part, ""));
            match name.to_ascii_lowercase().as_str() {
                "select" => {
                    nodes = whole_number(value);
                    self.set("nodes", value);
                }
                "ncpus" => {
                    cpus = whole_number(value);
                    self.set("mincpus", value);
                }
                "mpiprocs" => {
                    tasks = whole_number(value);
                    self.set("ntasks-per-node", value);
                }
                _ => self.add_resource(part),
            }
        }

        if nodes.is_some()
            && let Some(cpus) = cpus
            && let Some(tasks @ 1..) = tasks
            && cpus > tasks
        {
            self.set("cpus-per-task", &(cpus / tasks).to_string());
        }
    }
}
