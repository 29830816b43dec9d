//! A project that the portal has made, as it is stored.

use hpc_portal_api_types::{
    people::Person,
    projects::{MemberRole, MemberState},
};
use hpc_portal_shared::names::{ProjectName, UserName};
use jiff::civil::Date;
use sqlx::AnyConnection;

use super::{
    allocation::Succession,
    store::{
        grants,
        members::{self, Member},
        placements, projects,
    },
};
use crate::{audit::Actor, failure::Failure};

pub struct Granted {
    pub name: ProjectName,
    pub title: String,
    pub purpose: String,
    pub suspension: Option<String>,
    pub members: Vec<Member>,
}

impl Granted {
    pub async fn find(db: &mut AnyConnection, name: &ProjectName) -> sqlx::Result<Option<Self>> {
        let Some(row) = projects::find(db, name).await? else { return Ok(None) };

        let name = ProjectName::from(row.name);
        let members = members::of_project(db, &name).await?;
        Ok(Some(Self {
            name,
            title: row.title,
            purpose: row.purpose,
            suspension: row.suspension,
            members,
        }))
    }

    /// Reads it for a change. This must come first in its transaction.
    pub async fn lock(db: &mut AnyConnection, name: &ProjectName) -> Result<Self, Failure> {
        projects::lock(db, name).await?;
        Self::find(db, name).await?.ok_or_else(|| not_granted(name))
    }

    pub fn member(&self, user: &UserName) -> Option<&Member> {
        self.members.iter().find(|member| member.user == *user)
    }

    pub fn membership(&self, person: &Person) -> Option<&Member> {
        self.member(person.unix_name.as_ref()?)
            .filter(|member| member.state != MemberState::Leaving)
    }

    pub fn role_of(&self, person: &Person) -> Option<MemberRole> {
        self.membership(person)
            .filter(|member| member.state == MemberState::Active)
            .map(|member| member.role)
    }

    /// Whether the person is its lead or one of its managers.
    pub fn is_run_by(&self, person: &Person) -> bool {
        self.role_of(person).is_some_and(|role| role != MemberRole::Member)
    }

    pub fn active(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.state == MemberState::Active)
    }

    pub fn everyone(&self) -> Vec<UserName> {
        self.active().map(|member| member.user.clone()).collect()
    }

    pub fn leaders(&self) -> Vec<UserName> {
        let leaders = self.active().filter(|member| member.role != MemberRole::Member);
        leaders.map(|member| member.user.clone()).collect()
    }

    /// Has Slurm follow a change to its members, on each of its systems.
    pub async fn want_members(&self, db: &mut AnyConnection) -> sqlx::Result<()> {
        for placement in placements::of_project(db, &self.name).await? {
            placements::raise(db, &self.name, &placement.system, placement.is_open).await?;
        }
        Ok(())
    }

    /// Has Slurm follow on each system where it is new, or has just opened or closed.
    pub async fn want_allocations(&self, db: &mut AnyConnection, today: Date) -> sqlx::Result<()> {
        let grants = grants::of_project(db, &self.name).await?;
        let known = placements::of_project(db, &self.name).await?;

        for succession in Succession::all(&grants) {
            let grant = succession.in_force(today);
            let is_open = grant.is_open(today);

            let placement = known.iter().find(|placement| placement.system == grant.system);
            if placement.is_some_and(|placement| placement.is_open == is_open) {
                continue;
            }

            placements::raise(db, &self.name, &grant.system, is_open).await?;
            let action = if is_open { "opened" } else { "closed" };
            let detail = format!("{}. {}", grant.system, grant.closure(today).unwrap_or_default());
            Actor::Command("serve").record(&mut *db, action, &self.name, detail.trim()).await?;
        }
        Ok(())
    }
}

pub fn not_granted(name: &ProjectName) -> Failure {
    Failure::not_found(format!(
        "The portal has granted no project called “{name}”. If Slurm has one, your centre looks after its members and hours, so ask its help desk."
    ))
}
