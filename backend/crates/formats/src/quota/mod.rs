//! What quota tools print.

mod beegfs;
mod gpfs;
mod ondemand;
mod table;

use serde::{Deserialize, Serialize};

use crate::text;

pub const TOOLS: &str =
    "lfs quota, mmlsquota, quota, beegfs-ctl --getquota or Open OnDemand's quota JSON";

#[derive(Debug, PartialEq, Serialize)]
pub struct Output {
    pub kind: &'static str,
    /// In seconds since 1970, if the text says.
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
    fn new([used, soft, hard]: [Option<u64>; 3], grace: Option<&str>) -> Self {
        let limit = |it: Option<u64>| it.filter(|it| *it > 0);
        let grace_expired = grace == Some("expired");
        Self {
            used,
            soft: limit(soft),
            hard: limit(hard),
            grace: grace.filter(|_| !grace_expired).map(str::to_owned),
            grace_expired,
        }
    }
}

impl Scope {
    fn named(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "usr" | "user" => Some(Self::User),
            "grp" | "group" => Some(Self::Group),
            "prj" | "project" | "fileset" => Some(Self::Project),
            _ => None,
        }
    }
}

/// `1.366G`, `30720*` or `[102]`. Without a suffix, the number counts `unit`s.
fn amount(word: &str, base: f64, unit: f64) -> Option<u64> {
    let word = word.trim_matches(['*', '[', ']']);
    let (digits, suffix) = word.split_at(
        word.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').unwrap_or(word.len()),
    );
    let factor = match suffix.trim().to_uppercase().as_str() {
        "" if digits.contains(['.', ',']) => return None,
        "" => unit,
        "B" | "BYTE" | "BYTES" => 1.0,
        prefix => base.powi(
            "KMGTPE"
                .find(prefix.trim_end_matches('B').trim_end_matches('I'))
                .filter(|_| prefix.len() <= 3)? as i32
                + 1,
        ),
    };
    Some(text::number(&digits.replace(',', "."))? * factor)
        .filter(|it| *it < 9e18)
        .map(|it| it.round() as u64)
}

fn size(word: &str, unit: f64) -> Option<u64> {
    amount(word, 1024.0, unit)
}

fn count(word: &str) -> Option<u64> {
    amount(word, 1000.0, 1.0)
}

/// `Disk quotas for usr alice (uid 500):`
fn owner(line: &str) -> Option<Quota> {
    let [scope, name, ref rest @ ..] = text::words(line.split_once("Disk quotas for ")?.1)[..]
    else {
        return None;
    };
    Some(Quota {
        scope: Scope::named(scope),
        name: Some(name.to_owned()),
        id: rest.get(1).and_then(|id| text::leading(id)),
        ..Quota::default()
    })
}

fn unreadable(line: &str) -> String {
    format!("a row is cut short or cannot be read: {}", text::excerpt(line))
}

pub fn parse(text: &str) -> Result<Output, String> {
    detect(&text::clean(text)?)?.ok_or_else(|| format!("this is not the output of {TOOLS}"))
}

pub(crate) fn detect(text: &str) -> Result<Option<Output>, String> {
    for read in [ondemand::read, gpfs::colons, gpfs::table, beegfs::read, table::read] {
        if let Some(output) = read(text)? {
            return if output.quotas.is_empty() {
                Err(format!("{} printed no quota", output.kind))
            } else {
                Ok(Some(output))
            };
        }
    }
    Ok(None)
}
