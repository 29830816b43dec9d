//! Quotas as the site's scripts report them.

use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
    text_file,
};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_formats::{
    quota,
    quota::{Allowance, Quota, Scope},
};
use hpc_portal_shared::{timestamp::Timestamp, words};
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;
use utoipa::{IntoParams, ToSchema};

use crate::{
    app::App,
    database::{from_json, to_json},
    failure::Failure,
    web::Shell,
};

/// What the output may not say.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Labels {
    /// Whose quota it is.
    user: Option<String>,
    /// The Slurm account whose members see it.
    project: Option<String>,
    /// What to call the place, such as `/scratch`.
    tier: Option<String>,
    /// Takes only the rows of this file system or fileset.
    only: Option<String>,
}

/// Stores all rows or none. Returns each one's owner and place.
pub async fn feed(
    db: &AnyPool,
    system: &str,
    raw: &[u8],
    labels: &Labels,
) -> Result<Vec<(String, String)>, Failure> {
    let refusal = |why: String| Failure::invalid(format!("Nothing was stored: {why}."));
    let output = text_file::decode(raw)
        .map_err(|why| why.to_string())
        .and_then(|text| quota::parse(&text))
        .map_err(refusal)?;
    let measured_at =
        output.measured_at.map_or_else(clock::now, |time| Timestamp(time.max(0)).min(clock::now()));
    let is_wanted = |it: &Quota| {
        labels.only.is_none() || labels.only == it.file_system || labels.only == it.fileset
    };
    let mut rows: std::collections::BTreeMap<(String, String), Quota> = Default::default();
    for quota in output.quotas.into_iter().filter(is_wanted) {
        let key = key(&quota, labels).map_err(refusal)?;
        if rows.insert(key.clone(), quota.clone()).is_some_and(|other| other != quota) {
            return Err(refusal(format!(
                "several rows would be the quota of {} on {}; choose one with only=",
                key.0, key.1
            )));
        }
    }
    if rows.is_empty() {
        return Err(refusal("no row is of the file system that only= names".to_owned()));
    }
    let mut db = db.begin().await?;

    for ((owner, place), quota) in &rows {
        let keyed =
            |statement: &'static str| sqlx::query(statement).bind(system).bind(owner).bind(place);
        let query = keyed(
            "INSERT INTO quotas (system, owner, place, measured_at, quota) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (system, owner, place) DO UPDATE SET measured_at = $4, quota = $5 WHERE quotas.measured_at <= $4",
        );
        query.bind(measured_at.0).bind(to_json(quota)).execute(&mut *db).await?;
        if let Some((bytes, files)) =
            quota.bytes.used.zip(quota.files.used).filter(|_| !quota.is_unreliable)
        {
            let query = keyed(
                "INSERT INTO quota_history (system, owner, place, day, bytes, files) VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (system, owner, place, day) DO UPDATE SET bytes = $5, files = $6",
            );
            query
                .bind(measured_at.0 / DAY)
                .bind(bytes as i64)
                .bind(files as i64)
                .execute(&mut *db)
                .await?;
        }
    }
    db.commit().await?;
    Ok(rows.into_keys().collect())
}

fn key(quota: &Quota, labels: &Labels) -> Result<(String, String), String> {
    let owner = match (&labels.user, &labels.project, quota.scope, &quota.name) {
        (Some(_), Some(_), ..) => return Err("give user= or project=, not both".to_owned()),
        // `lfs quota` prints the user's groups too.
        (Some(_), _, Some(Scope::Group), Some(name)) => format!("project:{name}"),
        (Some(name), ..) | (_, None, Some(Scope::User), Some(name)) => format!("user:{name}"),
        (_, Some(name), ..) | (_, _, Some(_), Some(name)) => format!("project:{name}"),
        _ => {
            return Err(
                "the output does not say whose quota this is; give user= or project=".to_owned()
            );
        }
    };
    let printed =
        quota.file_system.as_ref().filter(|name| *name != ".").map(|name| match &quota.fileset {
            Some(fileset) => format!("{name}:{fileset}"),
            None => name.clone(),
        });
    let place = labels
        .tier
        .clone()
        .or(printed)
        .ok_or("the output does not say where this quota applies; give tier=")?;
    match [&owner, &place].iter().any(|it| it.len() > 500 || it.contains(char::is_control)) {
        true => Err("a name is too long, or is not one line".to_owned()),
        false => Ok((owner, place)),
    }
}

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[schema(as = QuotaState)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// At the hard limit, or past the soft one with no grace left.
    Full,
    /// Past the soft limit.
    Over,
    /// At 90% or more.
    Near,
    /// The figures are old, or unreliable.
    Unknown,
    Fine,
}

impl State {
    pub fn of(it: &Allowance) -> Self {
        let used = it.used.unwrap_or(0);
        let first_limit = it.soft.or(it.hard);
        match () {
            () if it.grace_expired || it.hard.is_some_and(|hard| used >= hard) => Self::Full,
            () if it.grace.is_some() || it.soft.is_some_and(|soft| used > soft) => Self::Over,
            () if first_limit.is_some_and(|limit| used >= limit - limit / 10) => Self::Near,
            () => Self::Fine,
        }
    }

    pub fn label(self) -> &'static str {
        ["Full", "Over the soft limit", "Nearly full", "Unknown", "Within limits"][self as usize]
    }

    pub fn tone(self) -> &'static str {
        ["bad", "caution", "caution", "unknown", "good"][self as usize]
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = QuotaDay)]
pub struct Day {
    pub day: Timestamp,
    pub bytes: u64,
    pub files: u64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = QuotaStanding)]
pub struct Standing {
    pub system: String,
    pub place: String,
    /// `null` for your own.
    pub project: Option<String>,
    pub state: State,
    pub measured_at: Timestamp,
    pub quota: Quota,
    /// As far back as the centre keeps them.
    pub history: Vec<Day>,
}

/// A label, the figures, and how to write one of them.
pub type Measure<'a> = (&'static str, &'a Allowance, fn(u64) -> String);

impl Standing {
    pub fn measures(&self) -> [Measure<'_>; 2] {
        [
            ("Space", &self.quota.bytes, words::bytes),
            ("File count", &self.quota.files, words::grouped),
        ]
    }

    /// For a quota that stops writes, or soon will.
    pub fn warning(&self) -> Option<String> {
        let (label, it, show) = self
            .measures()
            .into_iter()
            .min_by_key(|(_, it, _)| State::of(it))
            .filter(|_| self.state <= State::Over)?;
        let whose = self
            .project
            .as_ref()
            .map_or("Your".to_owned(), |project| format!("Project {project}'s"));
        let used = show(it.used.unwrap_or(0));
        let start = format!("{whose} {} on {}", label.to_lowercase(), self.place);
        let limit = show(it.hard.filter(|hard| it.used >= Some(*hard)).or(it.soft).unwrap_or(0));
        Some(match (self.state, &it.grace) {
            (State::Full, _) => format!(
                "{start} is full: {used} of {limit}. Writing there fails until some is freed."
            ),
            (_, Some(grace)) => format!(
                "{start} is over its soft limit: {used} of {limit}. When last measured, {grace} of grace was left."
            ),
            (_, None) => format!("{start} is over its soft limit: {used} of {limit}."),
        })
    }

    pub fn trend(&self) -> Option<String> {
        let last = self.history.last()?;
        let first = self
            .history
            .iter()
            .find(|it| it.day >= last.day.plus(-30 * DAY))
            .filter(|it| it.day < last.day)?;
        let change = |from: u64, to: u64, show: fn(u64) -> String| {
            format!("{}{}", if to < from { "−" } else { "+" }, show(from.abs_diff(to)))
        };
        let days = words::count(last.day.seconds_since(first.day) / DAY as u64, "day");
        Some(format!(
            "{} and {} files in {days}",
            change(first.bytes, last.bytes, words::bytes),
            change(first.files, last.files, words::grouped)
        ))
    }
}

#[derive(Default)]
pub struct Quotas {
    pub standings: Vec<Standing>,
    /// Projects have quotas, and Slurm cannot say which projects are the user's.
    pub lacks_projects: bool,
}

impl Quotas {
    pub fn gap(&self) -> Option<&'static str> {
        self.lacks_projects.then_some(
            "Your projects' quotas are unknown while Slurm cannot say which projects are yours.",
        )
    }

    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.standings.iter().filter_map(Standing::warning);
        warnings.chain(self.gap().map(str::to_owned)).collect()
    }
}

pub async fn on_system(
    app: &App,
    system: &str,
    name: &str,
    user: Option<&ClusterUser>,
) -> sqlx::Result<Quotas> {
    // Slurm is not asked for projects where none has a quota.
    let any_project = sqlx::query(
        "SELECT owner FROM quotas WHERE system = $1 AND owner LIKE 'project:%' LIMIT 1",
    )
    .bind(system);
    let projects = match (user, any_project.fetch_optional(&app.db).await?) {
        (Some(user), Some(_)) => user.projects().await,
        _ => Some(Vec::new()),
    };
    let lacks_projects = projects.is_none();

    let mut all: Vec<Standing> = Vec::new();
    for project in [None].into_iter().chain(projects.into_iter().flatten().map(Some)) {
        let owner = project
            .as_ref()
            .map_or_else(|| format!("user:{name}"), |project| format!("project:{project}"));
        let query = sqlx::query_as(
            "SELECT place, measured_at, quota FROM quotas WHERE system = $1 AND owner = $2 AND measured_at > $3 ORDER BY place",
        );
        let rows: Vec<(String, i64, String)> = query
            .bind(system)
            .bind(&owner)
            .bind(clock::now().0 - i64::from(app.config.retention.quota_days.get()) * DAY)
            .fetch_all(&app.db)
            .await?;
        for (place, measured_at, quota) in rows {
            let query = sqlx::query_as(
                "SELECT day, bytes, files FROM quota_history WHERE system = $1 AND owner = $2 AND place = $3 ORDER BY day",
            );
            let days: Vec<(i64, i64, i64)> =
                query.bind(system).bind(&owner).bind(&place).fetch_all(&app.db).await?;
            let history = days
                .into_iter()
                .map(|(day, bytes, files)| Day {
                    day: Timestamp(day * DAY),
                    bytes: bytes as u64,
                    files: files as u64,
                })
                .collect();
            let quota: Quota = from_json(&quota)?;
            let is_old = clock::now().0 - measured_at
                > i64::from(app.config.storage.quota_stale_hours.get()) * HOUR;
            let best = if quota.is_unreliable { State::Unknown } else { State::Fine };
            let state = if is_old {
                State::Unknown
            } else {
                State::of(&quota.bytes).min(State::of(&quota.files)).min(best)
            };
            all.push(Standing {
                system: system.to_owned(),
                place,
                project: project.clone().map(String::from),
                state,
                measured_at: Timestamp(measured_at),
                quota,
                history,
            });
        }
    }
    Ok(Quotas { standings: all, lacks_projects })
}

/// The viewer's own and their projects', on every system.
pub async fn mine(shell: &Shell) -> sqlx::Result<Quotas> {
    let mut all = Quotas::default();
    let Some(name) = shell.unix_name() else { return Ok(all) };

    for system in shell
        .system_slugs()
        .iter()
        .filter(|it| shell.takes_jobs(it) || !super::tiers::of(&shell.published, it).is_empty())
    {
        let quotas =
            on_system(&shell.app, system, name, shell.cluster_user(system).as_ref()).await?;
        all.standings.extend(quotas.standings);
        all.lacks_projects |= quotas.lacks_projects;
    }
    Ok(all)
}
