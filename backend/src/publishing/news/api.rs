//! Posts in the API.

use axum::{Json, extract::Query};
use hpc_portal_api_types::news::{PostEntry, PostList};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::posts;
use crate::{
    app::App,
    web::{Shell, paging::Paging},
};

const POSTS_PER_PAGE: usize = 50;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_news))
}

/// The posts that you may read, newest first, 50 to a page
#[utoipa::path(
    get,
    path = "/news",
    tag = "content",
    params(Paging),
    responses((status = 200, description = "The posts", body = PostList))
)]
async fn list_news(shell: Shell, Query(mut paging): Query<Paging>) -> Json<PostList> {
    let readable = posts::readable(&shell.published, shell.clearance());
    let items = paging
        .cut(readable, POSTS_PER_PAGE)
        .into_iter()
        .map(|(slug, post)| PostEntry { id: slug.to_owned(), post: post.clone() })
        .collect();

    Json(PostList { items, total: paging.total })
}
