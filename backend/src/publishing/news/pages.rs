use askama::Template;
use axum::{
    Router,
    extract::{Path, Query},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::news::Post;

use super::feed;
use crate::{
    app::App,
    content::records::Kind,
    failure::Failure,
    web::{AppError, Shell, page, paging::Paging},
};

pub fn router() -> Router<App> {
    let show = async |shell: Shell, Path(slug): Path<String>| {
        shell.published.draw_item(Kind::News, &slug).await;
        view(&shell, &slug).map_err(AppError::from)
    };
    Router::new()
        .route("/news", get(list))
        .route("/news/{slug}", get(show))
        .route("/news.atom", get(feed::atom))
}

#[derive(Template)]
#[template(path = "news/list.html")]
struct List<'a> {
    shell: &'a Shell,
    posts: Vec<(&'a str, &'a Post)>,
    paging: Paging,
}

async fn list(shell: Shell, Query(mut paging): Query<Paging>) -> Response {
    let posts = paging.cut(super::readable(&shell.published, shell.clearance()), 20);
    super::draw_teasers(&shell.published, &posts).await;
    page(&List { shell: &shell, posts, paging })
}

#[derive(Template)]
#[template(path = "news/show.html")]
struct Show<'a> {
    shell: &'a Shell,
    slug: &'a str,
    post: &'a Post,
}

pub fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    Ok(page(&Show { shell, slug, post: shell.readable(Kind::News, slug, &shell.published.news)? }))
}
