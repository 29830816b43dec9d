//! A record from a form, a program or a file, on its way to being stored.

use hpc_portal_base::{clock, config::Config};
use hpc_portal_shared::{timestamp::Timestamp, words};
use serde::Deserialize;
use serde_json::Value;

use super::{
    merge, readers,
    records::{Kind, inputs},
};
use crate::failure::Failure;

pub struct Proposal {
    pub kind: Kind,
    pub title: String,
    /// With every key, as it is stored.
    pub record: Value,
    pub states_readers: bool,
}

impl Proposal {
    /// The message starts with the key that is at fault.
    pub fn read(kind: Kind, given: &Value, config: &Config) -> Result<Self, String> {
        let item = kind.decode(&with_whole_times(kind, given, config)?)?;

        let limit: u64 = config.limits.page_bytes.get().into();
        if item.prose().iter().map(|text| text.len() as u64).sum::<u64>() > limit {
            let limit = words::bytes(limit);
            return Err(format!("body: the text is larger than the limit of {limit}"));
        }
        item.validate(&config.limits)?;

        Ok(Self {
            kind,
            title: item.title().to_owned(),
            record: serde_json::from_str(&item.to_json()).map_err(|why| why.to_string())?,
            states_readers: readers::are_stated(given),
        })
    }

    pub fn body(&self) -> Result<String, Failure> {
        self.kind.body_of(&self.record).map_err(Failure::invalid)
    }
}

/// A date alone, or a time that names no zone, is in the centre's zone.
fn with_whole_times(kind: Kind, given: &Value, config: &Config) -> Result<Value, String> {
    let mut record = given.clone();
    let inputs = kind.inputs().iter();

    for input in inputs.filter(|input| matches!(input.kind, inputs::Kind::Moment)) {
        let Some(value) = record.get_mut(input.key) else { continue };
        let time = Timestamp::deserialize(&*value)
            .ok()
            .or_else(|| clock::parse(value.as_str()?, &config.site.zone))
            .ok_or_else(|| {
                format!("{}: write a date such as 2027-01-31, or 2027-01-31T08:00", input.key)
            })?;
        *value = time.rfc3339().into();
    }
    Ok(record)
}

/// Every way to publish asks this first.
pub fn require_publishable(kind: Kind, record: &Value) -> Result<(), Failure> {
    let why = match kind.decode(record) {
        Err(why) => format!("This revision cannot be read: {why}"),
        Ok(_) if merge::has_marks(record) => {
            "The text still holds two versions of a passage, between <<<<<<< and >>>>>>>".to_owned()
        }
        Ok(_) => return Ok(()),
    };
    Err(Failure::invalid(format!("Nothing was published. {why}.")))
}
