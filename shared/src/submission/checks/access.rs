//! May this user use this partition, account and QOS?

use super::{Placement, listed_names, spelling};
use crate::{
    cluster::Association,
    sbatch::{Options, Setting},
    submission::{Offer, Problem},
};

/// An error about a name that is right but barred, with the first that would do as its fix.
fn barred_error(setting: &Setting, message: &str, alternatives: &[&str]) -> Problem {
    let problem = spelling::with_choices(setting, message, alternatives);
    match alternatives.first() {
        Some(first) => problem.with_fix(format!("Use {first}"), setting.change_to(first)),
        None => problem,
    }
}

pub(super) fn unknown_partition(offer: &Offer, options: &Options) -> Option<Problem> {
    let setting = options.setting("partition")?;
    if offer.partitions.is_empty() {
        return None;
    }

    let is_unknown = |name: &&str| offer.partitions.iter().all(|partition| partition.name != *name);
    let unknown = listed_names(options, "partition").find(is_unknown)?;

    let choices = offer.partition_choices();
    let allowed = choices.iter().filter(|choice| choice.is_allowed);
    let allowed: Vec<&str> = allowed.map(|choice| choice.value.as_str()).collect();
    let message = format!("There is no partition “{unknown}”.");
    Some(spelling::misspelt(setting, unknown, &message, &allowed))
}

impl Placement<'_> {
    pub(super) fn access_problem(&self) -> Option<Problem> {
        if let Some(problem) = self.unknown_account() {
            return Some(problem);
        }
        if let Some(problem) = self.account_refusal().or_else(|| self.qos_refusal()) {
            return Some(self.downgrade_if_association_is_uncertain(problem));
        }
        self.partition_refusal()
    }

    /// The warning for a list of partitions in which one has an association of its own. Newer
    /// releases of Slurm refuse such a list.
    pub(super) fn partition_list_warning(&self) -> Option<Problem> {
        let setting = self.options.setting("partition")?;
        if !self.names_several("partition") {
            return None;
        }

        let account = self.options.get("account");
        let bound = listed_names(self.options, "partition")
            .find_map(|name| self.offer.association(account, name)?.partition.as_ref())?;
        Some(setting.warning(format!(
            "Your project has rules of its own for {bound}, so Slurm may refuse a list of \
             partitions with it."
        )))
    }

    fn unknown_account(&self) -> Option<Problem> {
        let associations = self.offer.associations.as_ref()?;
        let setting = self.options.blame(&["account"]);

        // Not every site makes Slurm insist on a project.
        if associations.is_empty() {
            return Some(setting.warning(
                "You are in no project on this system, so Slurm will probably refuse the job.",
            ));
        }

        let typed = self.options.get("account")?;
        let accounts: Vec<&str> =
            associations.iter().map(|association| association.account.as_str()).collect();
        if accounts.iter().any(|account| account.eq_ignore_ascii_case(typed)) {
            return None;
        }

        let message = format!("You are not in a project called “{typed}”.");
        Some(spelling::misspelt(&setting, typed, &message, &accounts))
    }

    fn account_refusal(&self) -> Option<Problem> {
        if !self.sees_partition() {
            return None;
        }

        let associations = self.offer.associations.as_ref()?;
        let account = self.offer.account(self.options.get("account"))?;
        let is_admitted =
            |association: &Association| self.offer.admits_account(&self.partition, association);
        if self.association.is_some_and(is_admitted) {
            return None;
        }

        let admitted = associations.iter().filter(|association| is_admitted(association));
        let admitted: Vec<&str> =
            admitted.map(|association| association.account.as_str()).collect();
        let message =
            format!("The project {account} may not use the partition {}.", self.partition.name);
        Some(barred_error(&self.options.blame(&["account"]), &message, &admitted))
    }

    fn qos_refusal(&self) -> Option<Problem> {
        let setting = self.options.blame(&["qos"]);
        let name = self.qos_name?;
        let association = self.association?;
        if association.qos.is_empty() {
            return None;
        }

        if self.names_several("qos") && !self.offer.takes_qos_lists {
            let problem = setting.error("A job can name several QOS only from Slurm 24.11.");
            return Some(problem.with_fix(format!("Use {name}"), setting.change_to(name)));
        }

        let given = association.qos.iter().map(String::as_str);
        let usable: Vec<&str> = given.filter(|qos| self.why_qos_is_barred(qos).is_none()).collect();

        // Of several, the project must give each, and the partition must take one.
        let is_given =
            |name: &str| association.qos.iter().any(|qos| qos.eq_ignore_ascii_case(name));
        let mut asked = listed_names(self.options, "qos").chain([name]);
        if let Some(typed) = asked.find(|name| !is_given(name)) {
            let account = &association.account;
            let message = format!("The project {account} does not give you the QOS “{typed}”.");
            return Some(if self.options.has("qos") {
                spelling::misspelt(&setting, typed, &message, &usable)
            } else {
                barred_error(&setting, &message, &usable)
            });
        }

        let why = self.why_qos_is_barred(name).or_else(|| {
            listed_names(self.options, "qos")
                .find_map(|other| self.why_qos_is_barred_everywhere(other))
        })?;
        Some(barred_error(&setting, &why, &usable))
    }

    /// Why the job cannot have a QOS that its project gives.
    fn why_qos_is_barred(&self, name: &str) -> Option<String> {
        if self.partition.qos.admits(&[name]) {
            self.why_qos_is_barred_everywhere(name)
        } else {
            Some(format!("The partition {} does not take the QOS {name}.", self.partition.name))
        }
    }

    fn why_qos_is_barred_everywhere(&self, name: &str) -> Option<String> {
        let qos = self.offer.qos_named(name)?;
        if qos.needs_reservation && !self.options.has("reservation") {
            return Some(format!("The QOS {name} is only for jobs in a reservation."));
        }

        let mut partitions = self.offer.partitions.iter();
        let is_of_partition = partitions.any(|owner| owner.own_qos.as_ref() == Some(&qos.name));
        if qos.is_relative && is_of_partition {
            return Some(format!(
                "The QOS {name} belongs to a partition, and no job may ask for it."
            ));
        }
        None
    }

    fn partition_refusal(&self) -> Option<Problem> {
        let setting = self.options.blame(&["partition"]);
        let partition = &self.partition;
        let message = |predicate: &str| format!("The partition {} {predicate}.", partition.name);

        if !partition.takes_jobs() {
            Some(setting.error(message("takes no new jobs at present")))
        } else if partition.is_for_root {
            Some(setting.error(message("takes jobs only from administrators")))
        } else if partition.needs_reservation && !self.options.has("reservation") {
            Some(setting.error(message("takes only jobs in a reservation")))
        } else if partition.state == "DOWN" {
            Some(setting.warning(message("is down. The job will wait until it is up")))
        } else {
            None
        }
    }
}
