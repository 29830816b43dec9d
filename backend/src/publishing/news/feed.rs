use atom_syndication::{Content, Entry, Feed, FixedDateTime, Link, Person};
use axum::{http::header, response::IntoResponse};
use hpc_portal_api_types::{news::Post, visibility::Visibility};
use hpc_portal_base::workers;
use hpc_portal_shared::timestamp::Timestamp;

use crate::{
    content::{markdown::RenderContext, records::Kind},
    web::Shell,
};

const ENTRIES: usize = 30;

/// Public posts only, whoever asks: feed readers keep and share what they fetch.
pub async fn atom(shell: Shell) -> impl IntoResponse {
    let config = &shell.app.config;
    let posts = super::readable(&shell.published, Visibility::Public);
    for (slug, _) in posts.iter().take(ENTRIES) {
        shell.published.draw_item(Kind::News, slug).await;
    }

    let link = |path: &str, rel: &str| Link {
        href: config.url(path),
        rel: rel.to_owned(),
        ..Link::default()
    };
    let date =
        |time: Timestamp| FixedDateTime::parse_from_rfc3339(&time.rfc3339()).unwrap_or_default();
    let entry = |(slug, post): &(&str, &Post)| Entry {
        id: config.url(&Kind::News.url(slug)),
        title: post.title.as_str().into(),
        updated: date(post.date),
        published: Some(date(post.date)),
        links: vec![link(&Kind::News.url(slug), "alternate")],
        summary: Some(super::teaser(post, &shell.published).into()),
        content: Some(Content {
            value: Some(shell.published.html(&post.body, RenderContext::PAGE, None)),
            content_type: Some("html".to_owned()),
            base: Some(config.url(&Kind::News.url(slug))),
            ..Content::default()
        }),
        ..Entry::default()
    };
    let feed = || Feed {
        id: config.url("/news"),
        title: format!("News from {}", config.site.name).into(),
        updated: date(posts.first().map(|(_, post)| post.date).unwrap_or_default()),
        authors: vec![Person { name: config.site.name.clone(), ..Person::default() }],
        links: vec![link("/news.atom", "self"), link("/news", "alternate")],
        entries: posts.iter().take(ENTRIES).map(entry).collect(),
        ..Feed::default()
    };
    let xml = workers::run(|| feed().to_string().replace(is_forbidden_in_xml, "")).await;
    ([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml)
}

/// XML 1.0 has no way to write these, not even as references. It only advises against the other controls.
fn is_forbidden_in_xml(character: char) -> bool {
    match character {
        '\t' | '\n' | '\r' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        other => other.is_control(),
    }
}
