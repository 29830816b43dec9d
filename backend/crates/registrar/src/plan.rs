//! From how a project is wanted, and how Slurm has it, to the changes between the two.

use hpc_portal_shared::names::{ProjectName, UserName};
use hpc_portal_slurm::{ProjectChange, ProjectRecord};
use serde::{Deserialize, Serialize};

pub const NAME_RULE: &str = "Use 2 to 32 small letters, digits, - and _, and start with a letter. The names “root”, “all” and “none” are Slurm's own.";

/// Slurm gives these a meaning of their own.
const RESERVED_NAMES: [&str; 3] = ["root", "all", "none"];

pub fn is_project_name(name: &str) -> bool {
    let is_allowed =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);

    (2..=32).contains(&name.len())
        && name.as_bytes()[0].is_ascii_lowercase()
        && name.bytes().all(is_allowed)
        && !RESERVED_NAMES.contains(&name)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    pub project: ProjectName,
    pub is_open: bool,
    pub members: Vec<UserName>,
    /// No one else is ever removed, so an old backup cannot empty a project.
    pub leavers: Vec<UserName>,
    /// Members who left and came back. No one else's block is lifted, since an admin may have set it.
    pub returners: Vec<UserName>,
}

impl Wanted {
    /// What takes rights away comes before what gives them.
    pub fn changes(&self, parent: &str, found: Option<&ProjectRecord>) -> Vec<ProjectChange> {
        let mut changes = Vec::new();
        let empty = ProjectRecord::default();
        let record = found.unwrap_or_else(|| {
            changes.push(ProjectChange::Create { parent: parent.to_owned() });
            &empty
        });

        if !self.is_open && !record.is_closed() {
            changes.push(ProjectChange::Close);
        }

        for leaver in self.leavers.iter().filter_map(|user| record.member(user)) {
            // Slurm removes no one while a job of theirs runs.
            if !leaver.is_blocked {
                changes.push(ProjectChange::Block(leaver.user.clone()));
            }
            changes.push(ProjectChange::Remove(leaver.user.clone()));
        }

        for user in &self.members {
            match record.member(user) {
                None => changes.push(ProjectChange::Add(user.clone())),
                Some(member) if member.is_blocked && self.returners.contains(user) => {
                    changes.push(ProjectChange::Unblock(user.clone()));
                }
                Some(_) => {}
            }
        }

        if self.is_open && record.is_closed() {
            changes.push(ProjectChange::Open);
        }
        changes
    }

    /// The changes that lead here from any state, for where Slurm does not show its own.
    pub fn all_changes(&self, parent: &str) -> Vec<ProjectChange> {
        let mut changes = self.changes(parent, None);

        for leaver in &self.leavers {
            changes.extend([
                ProjectChange::Block(leaver.clone()),
                ProjectChange::Remove(leaver.clone()),
            ]);
        }
        changes.extend(self.returners.iter().cloned().map(ProjectChange::Unblock));
        changes.extend(self.is_open.then_some(ProjectChange::Open));
        changes
    }

    /// Those whom someone has added in Slurm itself.
    pub fn strangers(&self, record: &ProjectRecord) -> Vec<UserName> {
        let is_known = |user: &UserName| {
            self.members.iter().chain(&self.leavers).any(|known| known.eq_ignore_ascii_case(user))
        };
        let users = record.members.iter().map(|member| member.user.clone());

        users.filter(|user| !is_known(user)).collect()
    }
}

#[cfg(test)]
mod tests {
    use hpc_portal_shared::cluster::{Limit, Resource, Scope};
    use hpc_portal_slurm::Membership;

    use super::*;

    const CLOSED: Limit = Limit { scope: Scope::Group, resource: Resource::SubmittedJobs, most: 0 };

    fn apply(record: &mut ProjectRecord, change: &ProjectChange) {
        let mut set_blocked = |user: &UserName, is_blocked| {
            record.members.iter_mut().find(|member| member.user == *user).unwrap().is_blocked =
                is_blocked;
        };

        match change {
            ProjectChange::Create { .. } => {}
            ProjectChange::Block(user) => set_blocked(user, true),
            ProjectChange::Unblock(user) => set_blocked(user, false),
            ProjectChange::Close => record.limits.push(CLOSED),
            ProjectChange::Open => record.limits.clear(),
            ProjectChange::Add(user) => {
                record.members.push(Membership { user: user.clone(), is_blocked: false })
            }
            ProjectChange::Remove(user) => record.members.retain(|member| member.user != *user),
        }
    }

    #[test]
    fn from_any_state_and_after_any_interruption_the_changes_arrive_and_spare_strangers() {
        let mut random = fastrand::Rng::with_seed(21);

        for _ in 0..2000 {
            let mut wanted = Wanted { is_open: random.bool(), ..Wanted::default() };
            let mut record = ProjectRecord::default();
            record.limits.extend(random.bool().then_some(CLOSED));

            for user in ["a", "b", "c", "d"].map(UserName::new) {
                if random.bool() {
                    record
                        .members
                        .push(Membership { user: user.clone(), is_blocked: random.bool() });
                }
                match random.u8(..4) {
                    0 => wanted.members.push(user),
                    1 => wanted.leavers.push(user),
                    2 => {
                        wanted.members.push(user.clone());
                        wanted.returners.push(user);
                    }
                    _ => {}
                }
            }
            let strangers = wanted.strangers(&record);

            for done in [random.usize(..5), usize::MAX] {
                for change in wanted.changes("parent", Some(&record)).iter().take(done) {
                    apply(&mut record, change);
                }
            }

            assert_eq!(wanted.changes("parent", Some(&record)), []);
            assert_eq!(record.is_closed(), !wanted.is_open);
            assert_eq!(record.members.len(), wanted.members.len() + strangers.len());
            assert_eq!(wanted.strangers(&record), strangers);
        }
    }

    #[test]
    fn a_name_is_plain() {
        for name in ["lab", "ml-2027_a"] {
            assert!(is_project_name(name), "{name}");
        }
        for name in ["", "a", "Lab", "2027", "a,b", "a b", "-a", "läb", "root", &"a".repeat(33)] {
            assert!(!is_project_name(name), "{name}");
        }
    }
}
