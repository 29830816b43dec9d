//! Lists of projects: a person's own, and all that the portal has granted.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hpc_portal_api_types::{
    people::Person,
    projects::{Allocation, MemberState, ProjectSummary, Projects},
};
use hpc_portal_base::clock;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{names::ProjectName, urls};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    allocation::Succession,
    store::{grants, members, projects},
    view,
};
use crate::{app::App, failure::Failure, web::paging::Paging};

const PROJECTS_PER_PAGE: usize = 50;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    /// For reviewers: all that the portal has granted, in place of your own.
    #[param(required = false)]
    pub all: bool,
    /// With `all`, a part of the name or the title.
    #[param(required = false)]
    pub q: String,
}

/// Those that the person is in, is invited to, or coordinates.
pub async fn own(app: &App, person: &Person) -> sqlx::Result<Projects> {
    let Some(name) = &person.unix_name else { return Ok(Projects::default()) };
    let today = clock::today(&app.config.site.zone);

    let users: Vec<ClusterUser> = app
        .clusters
        .values()
        .filter_map(|cluster| ClusterUser::new(cluster, person).ok())
        .collect();
    let answers = join_all(
        users.iter().map(async |user| tokio::join!(user.projects(), user.coordinated_projects())),
    )
    .await;

    let memberships = members::of_user(&app.reads, name).await?;
    let mut db = app.db.acquire().await?;
    let mut list = Projects::default();
    for member in memberships {
        let title = projects::find(&mut db, &member.project)
            .await?
            .map(|row| row.title)
            .unwrap_or_default();
        let allocations = view::allocations(&mut db, person, &member.project, today).await?;
        list.items.push(ProjectSummary {
            name: member.project,
            title,
            role: Some(member.role),
            state: Some(member.state),
            allocations,
        });
    }

    let mut in_slurm: BTreeMap<ProjectName, Vec<Allocation>> = BTreeMap::new();
    for (user, (joined, mut names)) in users.iter().zip(answers) {
        let system = &user.cluster.system;
        if joined.is_none() {
            list.notices
                .push(format!("{system}: Slurm does not say just now which projects you are in."));
        }

        names.extend(joined.into_iter().flatten());
        names.sort();
        names.dedup();
        for name in names {
            in_slurm
                .entry(name)
                .or_default()
                .push(Allocation { system: system.clone(), ..Allocation::default() });
        }
    }

    for (name, allocations) in in_slurm {
        if projects::find(&mut db, &name).await?.is_none() {
            list.items.push(ProjectSummary {
                name,
                title: String::new(),
                role: None,
                state: None,
                allocations,
            });
        }
    }

    list.total = list.items.len();
    Ok(list)
}

pub async fn granted(
    app: &App,
    reviewer: &Person,
    text: &str,
    paging: &mut Paging,
) -> Result<Projects, Failure> {
    if !reviewer.may_review() {
        return Err(Failure::not_allowed("The list of all projects is for reviewers and admins."));
    }

    let today = clock::today(&app.config.site.zone);
    let total = projects::count_matching(&app.db, text).await?;
    let rows = projects::matching(&app.db, text, paging.wanted(PROJECTS_PER_PAGE)).await?;
    paging.count(total, PROJECTS_PER_PAGE);

    let mut db = app.db.acquire().await?;
    let mut list = Projects { total, ..Projects::default() };
    for row in rows {
        let name = ProjectName::from(row.name);
        let allocations = view::allocations(&mut db, reviewer, &name, today).await?;
        list.items.push(ProjectSummary {
            name,
            title: row.title,
            role: None,
            state: None,
            allocations,
        });
    }
    Ok(list)
}

/// The person's invitations and closed projects, each as a sentence with an address.
pub async fn concerns(app: &App, person: &Person) -> sqlx::Result<Vec<(String, String)>> {
    /// A project that ended longer ago is simply over.
    const DAYS_AFTER_THE_END: i32 = 14;

    let Some(name) = &person.unix_name else { return Ok(Vec::new()) };
    let today = clock::today(&app.config.site.zone);
    let mut concerns = Vec::new();

    let memberships = members::of_user(&app.reads, name).await?;
    for member in memberships.iter().filter(|member| member.state == MemberState::Invited) {
        concerns.push((
            format!("You are invited to the project {}.", member.project),
            urls::project(&member.project),
        ));
    }
    if memberships.is_empty() {
        return Ok(concerns);
    }

    let all = grants::of_member(&app.db, name).await?;
    for grant in Succession::all(&all).map(|succession| succession.in_force(today)) {
        if (today - grant.last_day).get_days() <= DAYS_AFTER_THE_END {
            concerns.extend(grant.closure(today).map(|why| (why, urls::project(&grant.project))));
        }
    }
    Ok(concerns)
}
