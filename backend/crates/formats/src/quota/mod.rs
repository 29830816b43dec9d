//! Reads what quota tools print.

mod beegfs;
mod gpfs;
mod ondemand;
mod table;

use serde::{Deserialize, Serialize};

use crate::text;

pub const TOOLS: &str =
    "lfs quota, mmlsquota, quota, beegfs-ctl --getquota or Open OnDemand's quota JSON";

/// Gives the quotas, if the text is the output of the reader's own tool.
type Reader = fn(&str) -> Result<Option<Output>, String>;

/// The first reader that knows a text reads it.
const READERS: [Reader; 5] =
    [ondemand::read, gpfs::read_colons, gpfs::read_table, beegfs::read, table::read];

/// A count of bytes or files must be below this.
const MAX_AMOUNT: f64 = 9e18;

#[derive(Debug, PartialEq, Serialize)]
pub struct Output {
    pub kind: &'static str,
    /// When the usage was measured, in seconds since 1970, if the text says.
    pub measured_at: Option<i64>,
    pub quotas: Vec<Quota>,
}

/// The portal stores these, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Quota {
    pub file_system: Option<String>,
    pub fileset: Option<String>,
    pub scope: Option<Scope>,
    pub name: Option<String>,
    pub id: Option<u64>,
    pub bytes: Allowance,
    pub files: Allowance,
    /// The figures count others' files too.
    pub is_shared: bool,
    /// Some servers did not answer, so the usage may be too low.
    pub is_unreliable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = QuotaScope))]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    User,
    Group,
    /// Or a fileset.
    Project,
}

/// A limit that is `null` is no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Allowance {
    pub used: Option<u64>,
    pub soft: Option<u64>,
    pub hard: Option<u64>,
    /// What was left of it, as the tool wrote that.
    pub grace: Option<String>,
    pub grace_expired: bool,
}

impl Allowance {
    /// Takes the figures as a tool prints them, where a limit of 0 is no limit.
    fn new(used: Option<u64>, soft: Option<u64>, hard: Option<u64>, grace: Option<&str>) -> Self {
        let grace_expired = grace == Some("expired");
        let grace_left = if grace_expired { None } else { grace };

        Self {
            used,
            soft: soft.filter(|limit| *limit > 0),
            hard: hard.filter(|limit| *limit > 0),
            grace: grace_left.map(str::to_owned),
            grace_expired,
        }
    }
}

impl Scope {
    fn parse(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "usr" | "user" => Some(Self::User),
            "grp" | "group" => Some(Self::Group),
            "prj" | "project" | "fileset" => Some(Self::Project),
            _ => None,
        }
    }
}

pub fn parse(text: &str) -> Result<Output, String> {
    let text = text::clean(text)?;
    detect(&text)?.ok_or_else(|| format!("this is not the output of {TOOLS}"))
}

/// Reads a cleaned text, or gives `None` if no known quota tool wrote it.
pub(crate) fn detect(text: &str) -> Result<Option<Output>, String> {
    for read in READERS {
        let Some(output) = read(text)? else { continue };

        if output.quotas.is_empty() {
            return Err(format!("{} printed no quota", output.kind));
        }
        return Ok(Some(output));
    }
    Ok(None)
}

/// Parses a size into bytes. Without a suffix, the number counts blocks of `block_bytes`.
fn parse_size(word: &str, block_bytes: f64) -> Option<u64> {
    parse_amount(word, 1024.0, block_bytes)
}

fn parse_count(word: &str) -> Option<u64> {
    parse_amount(word, 1000.0, 1.0)
}

/// Parses `1.366G`, `30720*` or `[102]`. A suffix is a power of `base`. Without one, the number
/// counts `unit`s.
fn parse_amount(word: &str, base: f64, unit: f64) -> Option<u64> {
    let word = word.trim_matches(['*', '[', ']']);
    let starts_suffix = |character: char| !matches!(character, '0'..='9' | '.' | ',');
    let (digits, suffix) = word.split_at(word.find(starts_suffix).unwrap_or(word.len()));

    let factor = match suffix.trim().to_uppercase().as_str() {
        "" if digits.contains(['.', ',']) => return None,
        "" => unit,
        "B" | "BYTE" | "BYTES" => 1.0,
        suffix => base.powi(power_of(suffix)?),
    };

    let amount = text::number(&digits.replace(',', "."))? * factor;
    (amount < MAX_AMOUNT).then(|| amount.round() as u64)
}

/// The power that an upper-case suffix stands for: 1 for `K`, `KB` or `KIB`, 2 for `M`, and so on.
fn power_of(suffix: &str) -> Option<i32> {
    if suffix.len() > 3 {
        return None;
    }

    let letter = suffix.trim_end_matches('B').trim_end_matches('I');
    let position = "KMGTPE".find(letter)?;
    Some(position as i32 + 1)
}

/// Parses a heading such as `Disk quotas for usr alice (uid 500):` into a quota without figures.
fn parse_owner(line: &str) -> Option<Quota> {
    let (_, owner) = line.split_once("Disk quotas for ")?;
    let [scope, name, ref rest @ ..] = text::words(owner)[..] else { return None };

    Some(Quota {
        scope: Scope::parse(scope),
        name: Some(name.to_owned()),
        id: rest.get(1).and_then(|id| text::leading_number(id)),
        ..Quota::default()
    })
}

fn unreadable_row(line: &str) -> String {
    format!("a row is cut short or cannot be read: {}", text::excerpt(line))
}
