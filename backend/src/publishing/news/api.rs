use axum::{Json, extract::Query};
use hpc_portal_api_types::news::Post;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    web::{Shell, paging::Paging},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_news))
}

#[derive(Serialize, ToSchema)]
struct PostEntry {
    id: String,
    #[serde(flatten)]
    post: Post,
}

#[derive(Serialize, ToSchema)]
struct PostList {
    items: Vec<PostEntry>,
    /// On all pages.
    total: usize,
}

/// The posts that you may read, newest first, 50 to a page
#[utoipa::path(get, path = "/news", tag = "content", params(Paging), responses((status = 200, description = "The posts", body = PostList)))]
async fn list_news(shell: Shell, Query(mut paging): Query<Paging>) -> Json<PostList> {
    let posts = paging.cut(super::readable(&shell.published, shell.clearance()), 50);
    let items = posts
        .into_iter()
        .map(|(id, post)| PostEntry { id: id.to_owned(), post: post.clone() })
        .collect();
    Json(PostList { items, total: paging.total })
}
