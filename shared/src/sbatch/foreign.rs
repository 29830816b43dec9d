//! `#PBS` and `#BSUB` lines, which sbatch translates and puts above `#SBATCH`.

use super::{
    Setting, getopt, header,
    table::{Fate, Known, flag, value},
    values::Kind::Text,
    words::{self, Line},
};
use crate::{
    submission::{Edit, Problem},
    units::whole_number,
};

const NO_EQUAL: &str = "Slurm has nothing like it";

static PBS: &[Known] = &[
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
    value("-c", Text).short('c').needless(NO_EQUAL),
    value("-C", Text).short('C').needless(NO_EQUAL),
    flag("-I").short('I').needless("a batch job is not interactive"),
    value("-j", Text).short('j').needless("Slurm joins errors to the output unless -e is given"),
    value("-k", Text).short('k').needless(NO_EQUAL),
    value("-r", Text).short('r').needless("use #SBATCH --requeue or --no-requeue"),
    value("-S", Text).short('S').needless("the #! line names the shell"),
    value("-u", Text).short('u').needless("a job runs as you"),
    flag("-V").short('V').needless("a job gets your login environment"),
    flag("-z").short('z').needless(NO_EQUAL),
];

static BSUB: &[Known] = &[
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

/// sbatch looks past the first command, but only so far.
const OTHER_LINES_READ: usize = 100;

pub(super) fn is_foreign(line: &Line) -> bool {
    line.text.starts_with("#PBS") || line.text.starts_with("#BSUB")
}

pub(super) fn settings(script: &str, problems: &mut Vec<Problem>) -> Vec<Setting> {
    let has_bsub = words::lines(script).any(|line| line.text.starts_with("#BSUB"));
    let (mark, known) = if has_bsub { ("#BSUB", BSUB) } else { ("#PBS", PBS) };
    let mut words = Vec::new();
    let mut others = 0;
    for line in words::lines(script) {
        others += usize::from(!line.text.starts_with('#'));
        if line.text.starts_with(mark) && others <= OTHER_LINES_READ {
            words.extend(line.checked_words(mark.len(), problems));
        } else if is_foreign(&line) {
            let why = if line.text.starts_with(mark) {
                "it is too far down"
            } else {
                "the script has #BSUB lines too"
            };
            problems.push(
                Problem::warning(format!("This line is ignored: {why}.")).at_line(line.number),
            );
        }
    }
    if let Some(extra) = words.get(header::MAX_WORDS) {
        problems.push(header::too_many_words().at_line(extra.line));
        words.truncate(header::MAX_WORDS);
    }
    if let Some(first) = words.first() {
        let message = format!("{mark} lines are translated for Slurm, and win over #SBATCH lines.");
        problems.push(
            Problem::warning(message)
                .at_line(first.line)
                .with_fix("Rewrite them as #SBATCH", Edit::Translate),
        );
    }
    for word in words.iter_mut().filter(|word| has_bsub && word.text == "-cwd") {
        word.text.truncate(2);
    }
    let mut translation =
        Translation { mark, line: None, settings: Vec::new(), problems: Vec::new() };
    for found in getopt::parse(words, known, problems) {
        translation.line = found.line;
        match known.iter().find(|option| option.name == found.name).map(|option| option.fate) {
            Some(Fate::Needless(why)) => translation.ignore(found.name, why),
            _ => translation.option(found.name, &found.value),
        }
    }
    problems.append(&mut translation.problems);
    translation.settings
}

struct Translation {
    mark: &'static str,
    line: Option<usize>,
    settings: Vec<Setting>,
    problems: Vec<Problem>,
}

impl Translation {
    fn set(&mut self, name: &'static str, value: &str) {
        self.settings.push(Setting::new(name, value, self.line));
    }

    /// For options that add to a list.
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

    fn option(&mut self, name: &'static str, value: &str) {
        match name {
            "resource_list" => value.split(',').for_each(|resource| self.resource(resource)),
            "attributes" => match value.strip_prefix("depend=") {
                Some(jobs) => self.set("dependency", jobs),
                None => self.ignore(&format!("-W {value}"), "the portal cannot pass it on"),
            },
            "mail_options" => {
                let letters = value.to_ascii_lowercase();
                let events = [('b', "BEGIN"), ('e', "END"), ('a', "FAIL")];
                let events: Vec<&str> = events
                    .iter()
                    .filter(|(c, _)| letters.contains(*c))
                    .map(|(_, it)| *it)
                    .collect();
                self.set(
                    "mail-type",
                    &if letters.contains('n') { "NONE".to_owned() } else { events.join(",") },
                );
            }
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

    fn resource(&mut self, resource: &str) {
        let (name, value) = resource.split_once('=').unwrap_or((resource, ""));
        match name.to_ascii_lowercase().as_str() {
            "walltime" | "cput" | "pcput" => self.set("time", value),
            "mem" => self.set("mem", value),
            "file" => self.set("tmp", value),
            "nice" => self.set("nice", value),
            "proc" => self.append("constraint", value),
            "accelerator" if value.eq_ignore_ascii_case("true") => self.append("gres", "gpu:1"),
            "naccelerators" => self.append("gres", &format!("gpu:{value}")),
            "nodes" => self.torque_nodes(value),
            "select" | "ncpus" | "mpiprocs" => self.chunk(resource),
            _ => self.ignore(&format!("-l {resource}"), "sbatch does not translate it"),
        }
    }

    /// `2:ppn=4:gpus=1`.
    fn torque_nodes(&mut self, text: &str) {
        let mut nodes = 0_u64;
        let mut per_node = 0_u64;
        let mut hosts = Vec::new();
        for part in text.split([':', '+']) {
            match (
                whole_number(part),
                part.strip_prefix("ppn=").and_then(whole_number),
                part.strip_prefix("gpus="),
            ) {
                (Some(count), ..) => nodes = nodes.saturating_add(count),
                (_, Some(count), _) => per_node = per_node.saturating_add(count),
                (.., Some(gpus)) => self.set("gpus-per-node", gpus),
                _ => hosts.push(part),
            }
        }
        if nodes > 0 {
            self.set("nodes", &nodes.to_string());
        }
        if per_node > 0 {
            self.set("ntasks", &per_node.saturating_mul(nodes.max(1)).to_string());
        }
        if !hosts.is_empty() {
            self.set("nodelist", &hosts.join(","));
        }
    }

    /// `select=2:ncpus=8:mpiprocs=4`.
    fn chunk(&mut self, text: &str) {
        let mut counts = [None; 3];
        let names = [("select", "nodes"), ("ncpus", "mincpus"), ("mpiprocs", "ntasks-per-node")];
        for part in text.split(':') {
            let (name, value) = part.split_once('=').unwrap_or((part, ""));
            match names.iter().position(|(theirs, _)| theirs.eq_ignore_ascii_case(name)) {
                Some(index) => {
                    counts[index] = whole_number(value);
                    self.set(names[index].1, value);
                }
                None => self.resource(part),
            }
        }
        if let [Some(_), Some(cpus), Some(tasks @ 1..)] = counts
            && cpus > tasks
        {
            self.set("cpus-per-task", &(cpus / tasks).to_string());
        }
    }
}
