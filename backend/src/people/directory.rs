//! Everyone who has signed in, whom admins map to cluster accounts and disable.

use hpc_portal_api_types::people::{Member, Person, PersonChange};
use hpc_portal_shared::names::UserName;
use serde::Deserialize;
use sqlx::{AnyConnection, AnyPool};
use utoipa::IntoParams;

use super::{cluster_accounts, store::members};
use crate::{app::App, audit::Actor, failure::Failure, web::paging::Paging};

const PEOPLE_PER_PAGE: usize = 50;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct PeopleQuery {
    /// A part of a name, an address or an account.
    #[param(required = false)]
    pub q: String,
}

/// Who names a person's cluster account.
enum Mapping {
    ByAdmin(UserName),
    /// The provider does, at the person's next sign-in.
    ByProvider,
}

/// One page of the people who match, by name. `paging` learns how many there are.
pub async fn search(
    db: &AnyPool,
    query: &PeopleQuery,
    paging: &mut Paging,
) -> sqlx::Result<Vec<Member>> {
    let total = members::count_matching(db, &query.q).await?;
    paging.count(total, PEOPLE_PER_PAGE);

    members::matching(db, &query.q, paging.wanted(PEOPLE_PER_PAGE)).await
}

pub async fn find(db: &AnyPool, id: &str) -> Result<Member, Failure> {
    let member = members::by_id(db, id).await?;
    member.ok_or_else(|| Failure::not_found("There is no such person."))
}

/// Carries out an admin's request, and returns whether that changed anything.
///
/// Any change ends the person's sign-ins, links and tokens.
pub async fn change(
    app: &App,
    admin: &Person,
    id: &str,
    request: &PersonChange,
) -> Result<bool, Failure> {
    let member = find(&app.db, id).await?;
    let person = &member.person;

    let mapping = changed_mapping(&member, request);
    let disabling = request.is_disabled.filter(|&wanted| wanted != member.is_disabled);
    if disabling.is_some() && person.id == admin.id {
        return Err(Failure::invalid("You cannot disable yourself. Ask another admin."));
    }
    if mapping.is_none() && disabling.is_none() {
        return Ok(false);
    }

    let is_being_enabled = disabling == Some(false);
    if let Some(Mapping::ByAdmin(account)) = &mapping {
        cluster_accounts::require_available(app, person, account).await?;
    } else if mapping.is_none() && is_being_enabled {
        cluster_accounts::require_not_given_away(&app.db, person).await?;
    }

    let mut transaction = app.db.begin().await?;
    if let Some(mapping) = &mapping {
        set_mapping(&mut transaction, admin, person, mapping).await?;
    }
    if let Some(is_disabled) = disabling {
        set_disabled(&mut transaction, admin, person, is_disabled).await?;
    }
    members::end_all_access(&mut transaction, person).await?;
    transaction.commit().await?;

    Ok(true)
}

/// The mapping that a request asks for, unless the member has it already.
fn changed_mapping(member: &Member, request: &PersonChange) -> Option<Mapping> {
    let account = request.unix_name.as_deref()?.trim();
    if account.is_empty() {
        return member.is_mapped.then_some(Mapping::ByProvider);
    }

    let has_it = member.is_mapped && member.person.unix_name.as_deref() == Some(account);
    if has_it { None } else { Some(Mapping::ByAdmin(UserName::new(account))) }
}

async fn set_mapping(
    db: &mut AnyConnection,
    admin: &Person,
    person: &Person,
    mapping: &Mapping,
) -> Result<(), Failure> {
    let account = match mapping {
        Mapping::ByAdmin(account) => Some(account),
        Mapping::ByProvider => None,
    };

    match (members::set_account(db, person, account).await, account) {
        (Err(sqlx::Error::Database(cause)), Some(account)) if cause.is_unique_violation() => {
            return Err(cluster_accounts::taken("Someone else", account));
        }
        (outcome, _) => outcome?,
    }

    let old = person.unix_name.as_deref().unwrap_or("no account");
    let new = account.map_or("the provider's choice", UserName::as_str);
    Actor::from(admin).record(db, "mapped", &person.name, &format!("From {old} to {new}")).await?;

    Ok(())
}

async fn set_disabled(
    db: &mut AnyConnection,
    admin: &Person,
    person: &Person,
    is_disabled: bool,
) -> sqlx::Result<()> {
    members::set_disabled(db, person, is_disabled).await?;

    let action = if is_disabled { "disabled" } else { "enabled" };
    let account = person.unix_name.as_deref().unwrap_or_default();
    Actor::from(admin).record(db, action, &person.name, account).await
}
