//! May this user use this partition, account and QOS?

use super::Placement;
use crate::{
    sbatch::{Options, Setting},
    submission::{Offer, Problem},
};

/// An error, with the first thing that would do instead as its fix.
fn instead<'a>(setting: &Setting, message: &str, others: impl Iterator<Item = &'a str>) -> Problem {
    let mut others: Vec<&str> = others.collect();
    others.dedup();
    match others.first() {
        Some(first) => setting
            .error(format!("{message} You can use {}.", others.join(", ")))
            .with_fix(format!("Use {first}"), setting.change_to(first)),
        None => setting.error(message),
    }
}

pub(super) fn unknown_partition(offer: &Offer, options: &Options) -> Option<Problem> {
    let setting = options.setting("partition").filter(|_| !offer.partitions.is_empty())?;
    let unknown =
        setting.value.split(',').find(|name| offer.partitions.iter().all(|it| it.name != *name))?;
    let choices = offer.partition_choices();
    let open =
        choices.iter().filter(|choice| choice.is_allowed).map(|choice| choice.value.as_str());
    Some(instead(setting, &format!("There is no partition “{unknown}”."), open))
}

impl Placement<'_> {
    pub(super) fn access(&self) -> Option<Problem> {
        self.account_refusal().or_else(|| self.qos_refusal()).or_else(|| {
            let (setting, name) = (self.options.blame(&["partition"]), &self.partition.name);
            match self.partition.state.as_str() {
                "DRAIN" | "INACTIVE" => Some(
                    setting.error(format!("The partition {name} takes no new jobs at present.")),
                ),
                "DOWN" => Some(setting.warning(format!(
                    "The partition {name} is down. The job will wait until it is up."
                ))),
                _ => None,
            }
        })
    }

    fn account_refusal(&self) -> Option<Problem> {
        let (all, setting) = (self.offer.associations.as_ref()?, self.options.blame(&["account"]));
        // Not every site makes Slurm insist on a project.
        if all.is_empty() {
            return Some(setting.warning(
                "You are in no project on this system, so Slurm will probably refuse the job.",
            ));
        }
        let is_member = all.iter().any(|it| it.account.eq_ignore_ascii_case(&setting.value));
        let message = match self.association {
            Some(own) if self.offer.admits_account(self.partition, own) => return None,
            None if setting.value.is_empty() => return None,
            None if !is_member => format!("You are not in a project called “{}”.", setting.value),
            own => {
                let account = own.map_or(&setting.value, |own| &own.account);
                format!("The project {account} may not use the partition {}.", self.partition.name)
            }
        };
        let admitted = all.iter().filter(|it| self.offer.admits_account(self.partition, it));
        Some(instead(&setting, &message, admitted.map(|it| it.account.as_str())))
    }

    fn qos_refusal(&self) -> Option<Problem> {
        let (own, name) = (self.association.filter(|it| !it.qos.is_empty())?, self.qos_name()?);
        let message = if !own.qos.iter().any(|qos| qos.eq_ignore_ascii_case(name)) {
            format!("The project {} does not give you the QOS “{name}”.", own.account)
        } else if !self.partition.qos.admits(&[name]) {
            format!("The partition {} does not take the QOS {name}.", self.partition.name)
        } else {
            return None;
        };
        let usable =
            own.qos.iter().map(String::as_str).filter(|qos| self.partition.qos.admits(&[qos]));
        Some(instead(&self.options.blame(&["qos"]), &message, usable))
    }
}
