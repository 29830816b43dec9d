use askama::Template;
use axum::{
    Router,
    extract::Query,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use hpc_portal_base::text_file;
use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::{terminal, words};
use serde::Deserialize;

use super::{
    Place, changes, content, listing,
    listing::{Entry, Filter, Listing, Order},
    provided,
};
use crate::{
    app::App,
    content::records::system::tier_rules,
    failure::Failure,
    storage::{paths::is_within, tiers},
    web,
    web::{AppError, Done, Shell, VerifiedForm, page, paging::Paging},
};

const SHOWN_BYTES: u64 = 256 << 10;

pub fn router() -> Router<App> {
    Router::new()
        .route("/files", get(show))
        .route("/files/new", post(make))
        .route("/files/rename", post(rename))
        .route("/files/delete", get(confirm).post(delete))
}

enum Body {
    Folder(Listing),
    Text(String),
    Image,
    Binary,
    Failure(String),
}

#[derive(Template)]
#[template(path = "files/show.html")]
struct Show {
    shell: Shell,
    place: Place,
    shortcuts: Vec<String>,
    are_projects_known: bool,
    /// Such a folder is the centre's, so renaming and deleting it are not offered.
    is_provided: bool,
    purge_rule: Option<String>,
    entry: Option<Entry>,
    body: Body,
    filter: Filter,
    paging: Paging,
}

impl Place {
    /// Each step of the path: its name, and its address if it is within bounds.
    pub(super) fn crumbs(&self) -> Vec<(String, Option<String>)> {
        let ends = self.path.match_indices('/').skip(1).map(|it| it.0).chain([self.path.len()]);
        let crumb = |path: &str| {
            (
                names::shown(path.rsplit('/').next().unwrap_or_default()),
                self.at(path).ok().map(|it| it.url()),
            )
        };
        ends.map(|end| crumb(&self.path[..end])).collect()
    }

    fn submit_url(&self, path: &str) -> String {
        format!(
            "/jobs/new?{}",
            serde_urlencoded::to_string([("system", self.system()), ("file", path)])
                .unwrap_or_default()
        )
    }
}

async fn look(
    place: &Place,
    filter: &Filter,
    paging: &mut Paging,
) -> Result<(Entry, Body), Failure> {
    let files = place.files();
    let real = place.resolved().await?;
    let it = files.stat(&real).await?;
    let body = if it.is_folder() {
        Body::Folder(listing::read(place, filter, paging).await?)
    } else if !it.is_file() {
        Body::Binary
    } else if content::image_type(place.name()).is_some() {
        Body::Image
    } else {
        let bytes = files.read(&real, 0..it.size.min(SHOWN_BYTES)).await?;
        let (text, _damage) = text_file::decode_lossy(&bytes);
        if text.contains('\0') { Body::Binary } else { Body::Text(terminal::plain_text(&text)) }
    };
    Ok((Entry::new(place.path.clone(), &it), body))
}

async fn show(
    shell: Shell,
    place: Place,
    Query(filter): Query<Filter>,
    Query(mut paging): Query<Paging>,
) -> Response {
    let tiers = tiers::of(&shell.published, place.system());
    let (looked, projects, is_provided) = tokio::join!(
        look(&place, &filter, &mut paging),
        tiers::projects(&place.user, tiers),
        provided::looks_like_one(&place)
    );
    let are_projects_known = projects.is_some();
    let shortcuts = place.shortcuts(&projects.unwrap_or_default());

    let purge_rule = tiers
        .iter()
        .find(|tier| is_within(&place.path, &tier.mount))
        .and_then(tier_rules::purge_rule);
    let status = looked
        .as_ref()
        .map_or_else(|error| crate::web::status_of(error.code), |_| axum::http::StatusCode::OK);
    let (entry, body) = looked.map_or_else(
        |error| (None, Body::Failure(error.message)),
        |(entry, body)| (Some(entry), body),
    );
    (
        status,
        page(&Show {
            shell,
            place,
            shortcuts,
            are_projects_known,
            is_provided,
            purge_rule,
            entry,
            body,
            filter,
            paging,
        }),
    )
        .into_response()
}

#[derive(Deserialize)]
struct Named {
    name: String,
    /// Set to make a file instead of a folder.
    file: Option<String>,
}

async fn make(
    folder: Place,
    VerifiedForm(_, form): VerifiedForm<Named>,
) -> Result<Response, AppError> {
    Ok(make_named(&folder, &form).await.map_err(|error| error.at("name"))?)
}

async fn make_named(folder: &Place, form: &Named) -> Result<Response, Failure> {
    let place = folder.child(&form.name)?;
    if form.file.is_some() {
        place.files().require_absent(&place.entry().await?).await?;
        return Ok(Redirect::to(&place.link("edit")).into_response());
    }

    changes::make_folder(&place).await?;
    Ok(web::done(place.url(), "The folder is made.").into_response())
}

async fn rename(
    place: Place,
    VerifiedForm(_, form): VerifiedForm<Named>,
) -> Result<Done, AppError> {
    let folder = place.at(place.folder())?;
    let renamed = folder.child(&form.name).map_err(|error| error.at("name"))?;
    changes::rename(&place, &renamed).await.map_err(|error| error.at("name"))?;

    Ok(web::done(folder.url(), format!("It is renamed to {}.", names::shown(renamed.name()))))
}

#[derive(Template)]
#[template(path = "files/delete.html")]
struct Confirm {
    shell: Shell,
    place: Place,
    inside: u64,
    bytes: u64,
    is_link: bool,
}

async fn confirm(shell: Shell, place: Place) -> Result<Response, AppError> {
    let all = changes::contents(&place).await?;
    let bytes = all
        .iter()
        .filter(|(_, it)| it.is_file())
        .fold(0_u64, |sum, (_, it)| sum.saturating_add(it.size));
    Ok(page(&Confirm {
        shell,
        place,
        inside: all.len() as u64 - 1,
        bytes,
        is_link: all[0].1.is_link(),
    }))
}

#[derive(Deserialize)]
struct Confirmed {
    /// How many entries the page said that the folder holds.
    inside: Option<usize>,
}

async fn delete(
    place: Place,
    VerifiedForm(_, form): VerifiedForm<Confirmed>,
) -> Result<Done, AppError> {
    if let Some(inside) = form.inside
        && changes::contents(&place).await?.len() - 1 > inside
    {
        return Err(Failure::conflict(
            "The folder holds more than when you were asked, so nothing was deleted.",
        )
        .into());
    }
    changes::delete(&place, true).await?;

    let message = format!("{} is deleted.", names::shown(place.name()));
    Ok(web::done(place.at(place.folder())?.url(), message))
}
