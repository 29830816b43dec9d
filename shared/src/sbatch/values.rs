//! The forms that options' values take.

use crate::{
    hostlist,
    job::array::Tasks,
    units::{self, TimeLimit, whole_number},
    words,
};

/// The highest value of an option that counts cores, sockets or tasks on a node.
pub(super) const MAX_COUNT: u64 = 32_767;

/// The form of an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Count,
    /// A count that may be zero.
    Small,
    Large,
    Signed,
    Priority,
    Time,
    Moment,
    Size,
    Nodes,
    Hosts,
    Cores,
    Gpus,
    Gres,
    Array,
    Dependency,
    Distribution,
    MailTypes,
    MemoryBinding,
    Signal,
    Switches,
    OneOf(&'static [&'static str]),
    ListOf(&'static [&'static str]),
}

impl Kind {
    pub fn check(self, text: &str) -> Result<(), String> {
        if text.is_empty() {
            return Err("it needs a value.".to_owned());
        }
        if text.contains(char::is_control) {
            return Err("write one line of text.".to_owned());
        }

        let require = |fits: bool, form: &str| {
            if fits { Ok(()) } else { Err(format!("“{text}” is not {form}.")) }
        };
        let require_range = |min: u64, max: u64| {
            let fits = whole_number(text).is_some_and(|number| (min..=max).contains(&number));
            require(fits, &format!("a whole number from {min} to {}", words::grouped(max)))
        };

        match self {
            Self::Text => Ok(()),
            Self::Time => text.parse::<TimeLimit>().map(drop),
            Self::Size => units::mebibytes(text).map(drop),
            Self::Hosts => {
                hostlist::count_within(text, 100_000).map(drop).map_err(|why| why.to_string())
            }
            Self::Count => require_range(1, MAX_COUNT),
            Self::Small => require_range(0, MAX_COUNT),
            Self::Large => require_range(1, i32::MAX as u64),
            Self::Priority if text.eq_ignore_ascii_case("top") => Ok(()),
            Self::Priority => require_range(0, u64::from(u32::MAX - 2)),
            Self::Signed => require(is_signed(text), "a whole number"),
            Self::Moment => {
                require(is_moment(text), "a time such as 16:00, now+2hours or 2027-01-31T08:00")
            }
            Self::Nodes => {
                require(nodes(text).is_some(), "a number of nodes, or a range such as 2-4")
            }
            Self::Cores => require(cores(text).is_some(), "sockets:cores:threads, such as 2:6:1"),
            Self::Gpus => require(
                text.split(',').all(is_gpu_count),
                "a number, or a type and a number such as a100:2",
            ),
            Self::Gres => require(
                text.split(',').all(is_resource),
                "a list of name:type:count, such as gpu:a100:2",
            ),
            Self::Array => {
                require(Tasks::parse(text).is_some(), "a list of indices, such as 0-99%10 or 1,3,5")
            }
            Self::Dependency => require(
                text.split([',', '?']).all(is_dependency),
                "a dependency, such as afterok:42",
            ),
            Self::Distribution => {
                require(is_distribution(text), "a distribution, such as block:cyclic or plane=4")
            }
            Self::MailTypes => {
                require(!mail_events(text).is_empty(), "a list of mail types, such as END,FAIL")
            }
            Self::MemoryBinding => {
                require(memory_binding(text).is_some(), "a binding, such as local or map_mem:0,1")
            }
            Self::Signal => {
                require(signal(text).is_some(), "a signal and seconds, such as B:USR1@90")
            }
            Self::Switches => {
                require(switches(text).is_some(), "a count and a time, such as 1@30:00")
            }
            Self::OneOf(keywords) => {
                require(is_one_of(keywords, text), &format!("one of {}", keywords.join(", ")))
            }
            Self::ListOf(keywords) => {
                let fits = text.split(',').all(|word| is_one_of(keywords, word));
                require(fits, &format!("a list from {}", keywords.join(", ")))
            }
        }
    }

    /// What someone who wrote `1.5G` or `2h` meant.
    pub fn likely_meant(self, text: &str) -> Option<String> {
        let unit_start =
            text.find(|character: char| !character.is_ascii_digit() && character != '.')?;
        let (number, unit) = text.split_at(unit_start);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));

        let scale: u64 = match (self, unit.trim().to_ascii_lowercase().as_str()) {
            (Self::Size, "mib") | (Self::Time, "m" | "min" | "minutes") => 1,
            (Self::Size, "g" | "gb" | "gib") => 1 << 10,
            (Self::Size, "t" | "tb" | "tib") => 1 << 20,
            (Self::Time, "h" | "hour" | "hours") => 60,
            (Self::Time, "d" | "day" | "days") => 24 * 60,
            _ => return None,
        };

        let divisor = 10_u64.checked_pow(u32::try_from(fraction.len()).ok()?)?;
        let digits = whole_number(&format!("{whole}{fraction}"))?;
        let amount = digits.checked_mul(scale)?.div_ceil(divisor);

        Some(match self {
            Self::Size => units::sbatch_size(amount),
            _ => TimeLimit::Minutes(u32::try_from(amount).ok()?).for_sbatch(),
        })
    }
}

/// Reads a value of `--nodes` as the least and the most nodes.
pub fn nodes(text: &str) -> Option<(u64, u64)> {
    let count = |text: &str| match text.strip_suffix(['k', 'K']) {
        Some(thousands) => whole_number(thousands)?.checked_mul(1024),
        None => whole_number(text),
    };

    let is_list = text.contains([',', ':']) && !text.contains('%');
    let (least, most) = if is_list {
        Tasks::parse(text)?.bounds()?
    } else {
        let (least, most) = text.split_once('-').unwrap_or((text, text));
        (count(least)?, count(most)?)
    };

    (1 <= least && least <= most && most < 1 << 24).then_some((least, most))
}

/// Reads a value of `--extra-node-info` as sockets, cores and threads. `*` leaves one open.
pub fn cores(text: &str) -> Option<[Option<u64>; 3]> {
    let mut counts = [None; 3];
    for (index, part) in text.split(':').enumerate() {
        let count = counts.get_mut(index)?;
        if part == "*" {
            continue;
        }

        let number = whole_number(part)?;
        if !(1..=MAX_COUNT).contains(&number) {
            return None;
        }
        *count = Some(number);
    }

    Some(counts)
}

fn is_one_of(keywords: &[&str], word: &str) -> bool {
    keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

fn is_signed(text: &str) -> bool {
    text.parse::<i32>().is_ok_and(|number| number.unsigned_abs() < 2_147_483_645)
}

fn is_gpu_count(text: &str) -> bool {
    let (kind, count) = text.rsplit_once(':').unwrap_or(("any", text));
    is_name(kind) && whole_number(count).is_some_and(|count| count < 1 << 24)
}

fn is_resource(text: &str) -> bool {
    text.split([':', '=']).count() <= 4 && text.split([':', '=']).all(is_name)
}

fn is_name(text: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "_-./+".contains(character);
    !text.is_empty() && text.chars().all(is_allowed)
}

fn is_dependency(text: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_digit() || "_+*".contains(character);
    let is_job = |job: &str| !job.is_empty() && job.chars().all(is_allowed);
    let kinds = ["after", "afterany", "afterburstbuffer", "aftercorr", "afternotok", "afterok"];

    match text.to_ascii_lowercase().split_once(':') {
        Some((kind, jobs)) => kinds.contains(&kind) && jobs.split(':').all(is_job),
        None => text.eq_ignore_ascii_case("singleton") || is_job(text),
    }
}

/// Whether `text` could be a date or a time of day, which Slurm reads itself. A bare number is left
/// out: slurmrestd would take it for seconds.
fn is_moment(text: &str) -> bool {
    const WORDS: &str = "tomorrow today midnight noon elevenses fika teatime now seconds second \
        minutes minute hours hour days day weeks week am pm t";

    if whole_number(text).is_some() {
        return false;
    }

    let mut rest = text.to_ascii_lowercase();
    for word in WORDS.split(' ') {
        rest = rest.replace(word, "");
    }
    rest.chars().all(|character| character.is_ascii_digit() || ":-/.+ ".contains(character))
}

fn is_distribution(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let levels = text.trim_end_matches(",nopack").trim_end_matches(",pack");
    let is_level = |level: &str| ["*", "block", "cyclic", "fcyclic"].contains(&level);

    if let Some(size) = levels.strip_prefix("plane=") {
        return Kind::Count.check(size).is_ok();
    }
    ["arbitrary", "pack", "nopack"].contains(&levels)
        || (levels.split(':').count() <= 3 && levels.split(':').all(is_level))
}

pub const MAIL_EVENTS: [&str; 12] = [
    "BEGIN",
    "END",
    "FAIL",
    "INVALID_DEPEND",
    "REQUEUE",
    "STAGE_OUT",
    "TIME_LIMIT",
    "TIME_LIMIT_90",
    "TIME_LIMIT_80",
    "TIME_LIMIT_50",
    "ARRAY_TASKS",
    "NONE",
];

/// The events of a `--mail-type`, with `ALL` written out. Unknown names are left out.
pub fn mail_events(text: &str) -> Vec<&'static str> {
    let events_named =
        |name: &str| match MAIL_EVENTS.iter().position(|event| event.eq_ignore_ascii_case(name)) {
            Some(index) => &MAIL_EVENTS[index..=index],
            None if name.eq_ignore_ascii_case("all") => &MAIL_EVENTS[..6],
            None => &[],
        };

    text.split(',').flat_map(events_named).copied().collect()
}

/// Reads a value of `--mem-bind` as its keywords in full, and the list that follows `map_mem` or
/// `mask_mem`.
pub fn memory_binding(text: &str) -> Option<(Vec<&'static str>, Option<&str>)> {
    let (keywords, list) = match text.split_once([':', '=']) {
        Some((keywords, list)) => (keywords, Some(list)),
        None => (text, None),
    };
    let keywords: Vec<&str> = keywords.split(',').map(binding_keyword).collect::<Option<_>>()?;

    let needs_list = keywords.last()?.ends_with("_mem");
    let is_valid = match list {
        Some(list) => needs_list && is_binding_list(list),
        None => !needs_list,
    };
    is_valid.then_some((keywords, list))
}

fn binding_keyword(word: &str) -> Option<&'static str> {
    const KEYWORDS: [&str; 10] = [
        "quiet", "verbose", "none", "nosort", "sort", "prefer", "rank", "local", "map_mem",
        "mask_mem",
    ];

    let word = word.to_ascii_lowercase();
    let is_abbreviation = ["q", "v", "p", "no"].contains(&word.as_str());
    KEYWORDS
        .into_iter()
        .find(|keyword| *keyword == word || (is_abbreviation && keyword.starts_with(&word)))
}

fn is_binding_list(list: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_hexdigit() || ",*x".contains(character);
    !list.is_empty() && list.chars().all(is_allowed)
}

#[derive(Debug, PartialEq, Eq)]
pub struct Signal {
    /// Whether the signal goes to the script's shell alone, not to its steps.
    pub to_shell: bool,
    pub for_reservation: bool,
    pub number: u64,
    pub seconds: u64,
}

const SIGNAL_NUMBERS: [(&str, u64); 18] = [
    ("HUP", 1),
    ("INT", 2),
    ("QUIT", 3),
    ("ABRT", 6),
    ("KILL", 9),
    ("USR1", 10),
    ("USR2", 12),
    ("PIPE", 13),
    ("ALRM", 14),
    ("TERM", 15),
    ("CHLD", 17),
    ("CONT", 18),
    ("STOP", 19),
    ("TSTP", 20),
    ("TTIN", 21),
    ("TTOU", 22),
    ("URG", 23),
    ("XCPU", 24),
];

pub fn signal(text: &str) -> Option<Signal> {
    let text = text.to_ascii_uppercase();
    let (flags, rest) = text.split_once(':').unwrap_or(("", &text));
    let (name, seconds) = rest.split_once('@').unwrap_or((rest, "60"));

    let number = signal_number(name)?;
    let seconds = whole_number(seconds)?;
    let has_known_flags = ["", "B", "R", "RB", "BR"].contains(&flags);
    if !has_known_flags || !(1..=64).contains(&number) || seconds > 65_535 {
        return None;
    }

    Some(Signal {
        to_shell: flags.contains('B'),
        for_reservation: flags.contains('R'),
        number,
        seconds,
    })
}

fn signal_number(name: &str) -> Option<u64> {
    let short_name = name.trim_start_matches("SIG");
    match SIGNAL_NUMBERS.iter().find(|(known, _)| *known == short_name) {
        Some((_, number)) => Some(*number),
        None => whole_number(name),
    }
}

/// Reads a value of `--switches`: how many switches, and how many seconds to wait for them.
pub fn switches(text: &str) -> Option<(u64, Option<u64>)> {
    match text.split_once('@') {
        Some((count, time)) => Some((whole_number(count)?, Some(units::seconds(time)?))),
        None => Some((whole_number(text)?, None)),
    }
}

/// Makes `path` absolute. A relative one starts from `directory`.
pub fn path_from(directory: &str, path: &str) -> String {
    if path.is_empty() {
        directory.to_owned()
    } else if path.starts_with('/') {
        path.to_owned()
    } else {
        format!("{}/{path}", directory.trim_end_matches('/'))
    }
}
