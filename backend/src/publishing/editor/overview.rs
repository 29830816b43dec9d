//! What there is, and what needs attention.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::{clock, workers};
use hpc_portal_shared::{cluster::Reservation, names::SystemName};

use super::{Target, links::Checker};
use crate::{
    app::App,
    content::{
        Published, media,
        records::{Kind, link},
        revisions,
        revisions::Revision,
    },
    identity::tokens,
    messages::outbox,
    people::undelivered_mail,
    publishing::{
        news,
        systems::{drift, drift::Difference},
    },
    web::{AppError, Editor, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin", get(overview)).route("/admin/{kind}", get(list))
}

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct Overview {
    shell: Shell,
    /// Each with how many items it has, and how many of those have unpublished changes.
    kinds: Vec<(Kind, usize, usize)>,
    clusters: Vec<(SystemName, Agreement)>,
    /// Each with its system.
    unannounced: Vec<(SystemName, Reservation)>,
    letters: Vec<outbox::Stored>,
    staff_tokens: Vec<tokens::store::Token>,
    /// The title and edit link of an item, and its faults.
    broken: Vec<(String, String, Vec<String>)>,
}

enum Agreement {
    NoRecord,
    Unknown(String),
    Agrees,
    Differs(Vec<Difference>),
}

async fn overview(
    State(app): State<App>,
    shell: Shell,
    Editor(viewer): Editor,
) -> Result<Response, AppError> {
    let site = shell.published.clone();
    let mut kinds = Vec::new();
    for kind in Kind::ALL.into_iter().filter(|kind| kind.is_edited_by(&viewer.person)) {
        let items = revisions::latest(&app.db, kind).await?;
        kinds.push((kind, items.len(), items.iter().filter(|it| !it.is_published()).count()));
    }

    let mut clusters = Vec::new();
    let mut unannounced = Vec::new();
    for (slug, cluster) in &app.clusters {
        let snapshot = cluster.snapshot();
        let why_unknown = snapshot.layout_outage().or_else(|| snapshot.hidden.notice());
        let agreement = match (site.systems.get(slug.as_str()), why_unknown) {
            (None, _) => Agreement::NoRecord,
            (_, Some(why)) => Agreement::Unknown(why),
            (Some(system), None) => Some(drift::differences(system, &snapshot))
                .filter(|all| !all.is_empty())
                .map_or(Agreement::Agrees, Agreement::Differs),
        };
        clusters.extend(shell.has_role(Role::Admin).then(|| (slug.clone(), agreement)));
        let is_announced = |it: &Reservation| {
            site.events.values().any(|event| {
                event.reservation.as_ref() == Some(&it.name)
                    && event.concerns(slug)
                    && event.end > clock::now()
            })
        };
        unannounced.extend(
            snapshot
                .reservations
                .iter()
                .filter(|it| it.is_maintenance && !is_announced(it))
                .map(|it| (slug.clone(), it.clone())),
        );
    }

    let checker = Checker::new(&app, &site, media::all(&app.db).await?);
    let broken = workers::run(|| broken_items(&site, &checker)).await;
    let letters = if shell.has_role(Role::Admin) {
        undelivered_mail::in_doubt(&app.db).await?
    } else {
        Vec::new()
    };
    let staff_tokens = tokens::store::to_review(&app.db, &viewer.person).await?;
    Ok(page(&Overview { shell, kinds, clusters, unannounced, letters, staff_tokens, broken }))
}

fn broken_items(site: &Published, checker: &Checker) -> Vec<(String, String, Vec<String>)> {
    let unreadable = site.unreadable.iter().map(|(kind, slug)| {
        let fault = format!(
            "The published revision of this {} cannot be read, so readers do not see it.",
            kind.one()
        );
        (slug.clone(), link(*kind, "edit", slug), vec![fault])
    });
    let checked = site.items().map(|(kind, slug, item)| {
        (item.title().to_owned(), link(kind, "edit", slug), checker.faults(kind, slug, item))
    });
    unreadable.chain(checked).filter(|(.., faults)| !faults.is_empty()).collect()
}

#[derive(Template)]
#[template(path = "admin/list.html")]
struct List {
    shell: Shell,
    kind: Kind,
    items: Vec<Revision>,
}

impl List {
    fn is_scheduled(&self, item: &Revision) -> bool {
        self.kind == Kind::News && news::held_until(self.kind, &item.value()).is_some()
    }
}

async fn list(
    State(app): State<App>,
    shell: Shell,
    Target { kind, .. }: Target,
) -> Result<Response, AppError> {
    Ok(page(&List { shell, kind, items: revisions::latest(&app.db, kind).await? }))
}
