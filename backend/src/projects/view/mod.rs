//! All that a project's page shows, to one person.

mod granted;
mod in_slurm;
mod usage;

use hpc_portal_api_types::{people::Person, projects::Project};
use hpc_portal_base::clock;
use hpc_portal_cluster::Record;
use hpc_portal_shared::{
    job::{self, Job},
    names::ProjectName,
};
use jiff::{Span, civil::Date};
use serde::Deserialize;
use utoipa::IntoParams;

pub use self::granted::allocations;
use super::project::Granted;
use crate::{
    app::{App, oversight},
    failure::Failure,
    storage::quotas,
};

const DEFAULT_DAYS: i32 = 90;
const MAX_DAYS: i32 = 400;
const MAX_JOBS: usize = 50;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ProjectQuery {
    /// The first day of `usage`, as `2027-01-31`. The default is the allocation's, or else makes it 90 days.
    #[param(required = false)]
    pub since: String,
}

impl ProjectQuery {
    fn since(&self, allocation_began: Option<Date>, today: Date) -> Result<Date, Failure> {
        let days_ago = |days: i32| today.saturating_sub(Span::new().days(days - 1));
        if self.since.is_empty() {
            return Ok(allocation_began
                .map_or(days_ago(DEFAULT_DAYS), |day| day.clamp(days_ago(MAX_DAYS), today)));
        }

        let date =
            self.since.parse().ok().filter(|date| (days_ago(MAX_DAYS)..=today).contains(date));
        date.ok_or_else(|| {
            Failure::bad_request(format!(
                "Choose one of the last {MAX_DAYS} days, written as 2027-01-31."
            ))
            .at("since")
        })
    }
}

/// To anyone but its members, its coordinators and the reviewers, a project does not exist.
pub async fn read(
    app: &App,
    person: &Person,
    name: &ProjectName,
    query: &ProjectQuery,
) -> Result<Project, Failure> {
    let person = &oversight::widen(app, person).await?;
    let today = clock::today(&app.config.site.zone);

    let stored = Granted::find(&mut *app.db.acquire().await?, name).await?;
    let (found, allocation_began) = match &stored {
        Some(stored) => granted::read(app, person, stored, today).await?,
        None => (in_slurm::read(app, person, name).await?, None),
    };
    let mut project = found
        .ok_or_else(|| Failure::not_found(format!("You are in no project called “{name}”.")))?;

    let since = query.since(allocation_began, today)?;
    project.since = since.to_string();

    // An invitation shows what the project is and who is in it, and no more.
    let is_insider = person.may_review()
        || oversees(person, name)
        || stored.is_none_or(|stored| stored.role_of(person).is_some());
    if !is_insider {
        return Ok(project);
    }

    usage::add(app, person, &mut project, since, today).await?;
    add_jobs(app, person, &mut project).await;
    for allocation in &project.allocations {
        project.quotas.extend(quotas::of_project(app, &allocation.system, &project.name).await?);
    }
    Ok(project)
}

fn oversees(person: &Person, name: &ProjectName) -> bool {
    person.oversees.iter().any(|(_, project)| project == name)
}

async fn add_jobs(app: &App, person: &Person, project: &mut Project) {
    for cluster in
        project.allocations.iter().filter_map(|allocation| app.clusters.get(&allocation.system))
    {
        let queue = cluster.queue_for(person).await;
        project
            .notices
            .extend(queue.notice().map(|notice| format!("{}: {notice}", cluster.system)));

        let is_listed = |job: &&Record| {
            job.is_active()
                && job.brief().account == Some(&project.name)
                && cluster.may_see_record(person, job)
        };
        let jobs: Vec<Job> = queue.iter().filter(is_listed).map(Record::unpack).collect();
        let views = job::fold(&jobs).into_iter().filter_map(|row| cluster.view(person, row.into()));

        let room = MAX_JOBS - project.jobs.len();
        project.jobs.extend(views.take(room));
    }
}
