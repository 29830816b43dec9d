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
    /// The record with every key, as it is stored.
    pub record: Value,
    /// Whether the record chose its readers as it was given.
    pub states_readers: bool,
}

impl Proposal {
    /// Decodes and checks a record. An error's message starts with the key that is at fault.
    pub fn read(kind: Kind, given: &Value, config: &Config) -> Result<Self, String> {
        let completed = with_whole_times(kind, given, config)?;
        let item = kind.decode(&completed)?;

        let max_bytes: u64 = config.limits.page_bytes.get().into();
        let prose_bytes: u64 = item.prose().iter().map(|text| text.len() as u64).sum();
        if prose_bytes > max_bytes {
            let limit = words::bytes(max_bytes);
            return Err(format!("body: the text is larger than the limit of {limit}"));
        }
        item.validate(&config.limits)?;

        let record = serde_json::from_str(&item.to_json()).map_err(|error| error.to_string())?;
        Ok(Self {
            kind,
            title: item.title().to_owned(),
            record,
            states_readers: readers::are_stated(given),
        })
    }

    pub fn body(&self) -> Result<String, Failure> {
        self.kind.body_of(&self.record).map_err(Failure::invalid)
    }
}

/// Writes each of the record's times in full, after RFC 3339.
fn with_whole_times(kind: Kind, given: &Value, config: &Config) -> Result<Value, String> {
    let mut record = given.clone();
    let moments = kind.inputs().iter().filter(|input| matches!(input.kind, inputs::Kind::Moment));

    for input in moments {
        let Some(value) = record.get_mut(input.key) else { continue };
        let Some(time) = parse_time(value, config) else {
            let key = input.key;
            return Err(format!("{key}: write a date such as 2027-01-31, or 2027-01-31T08:00"));
        };
        *value = time.rfc3339().into();
    }
    Ok(record)
}

/// A date alone, or a time that names no zone, is in the centre's zone.
fn parse_time(value: &Value, config: &Config) -> Option<Timestamp> {
    if let Ok(time) = Timestamp::deserialize(value) {
        return Some(time);
    }
    clock::parse(value.as_str()?, &config.site.zone)
}

/// Refuses a record that readers must not be shown. Every way to publish calls this first.
pub fn require_publishable(kind: Kind, record: &Value) -> Result<(), Failure> {
    let refusal = |reason: &str| Failure::invalid(format!("Nothing was published. {reason}."));

    if let Err(error) = kind.decode(record) {
        return Err(refusal(&format!("This revision cannot be read: {error}")));
    }
    if merge::has_marks(record) {
        return Err(refusal(
            "The text still holds two versions of a passage, between <<<<<<< and >>>>>>>",
        ));
    }
    Ok(())
}
