//! The newest posts as an Atom feed.

use atom_syndication::{Content, Entry, Feed, FixedDateTime, Link, Person};
use hpc_portal_api_types::{news::Post, visibility::Visibility};
use hpc_portal_base::{config::Config, workers};
use hpc_portal_shared::timestamp::Timestamp;

use super::posts;
use crate::content::{Published, markdown::RenderContext, records::Kind};

const MAX_FEED_ENTRIES: usize = 30;

/// The feed's XML. It has public posts only, whoever asks: feed readers keep and share what they
/// fetch.
pub async fn atom(config: &Config, site: &Published) -> String {
    let mut posts = posts::readable(site, Visibility::Public);
    posts.truncate(MAX_FEED_ENTRIES);

    for (slug, _) in &posts {
        site.draw_item(Kind::News, slug).await;
    }

    workers::run(|| feed(config, site, &posts).to_string().replace(is_forbidden_in_xml, "")).await
}

fn feed(config: &Config, site: &Published, posts: &[(&str, &Post)]) -> Feed {
    let newest_date = posts.first().map(|(_, post)| post.date).unwrap_or_default();
    let author = Person { name: config.site.name.clone(), ..Person::default() };

    Feed {
        id: config.url("/news"),
        title: format!("News from {}", config.site.name).into(),
        updated: atom_date(newest_date),
        authors: vec![author],
        links: vec![link(config.url("/news.atom"), "self"), link(config.url("/news"), "alternate")],
        entries: posts.iter().map(|(slug, post)| entry(config, site, slug, post)).collect(),
        ..Feed::default()
    }
}

fn entry(config: &Config, site: &Published, slug: &str, post: &Post) -> Entry {
    let url = config.url(&Kind::News.url(slug));
    let content = Content {
        value: Some(site.html(&post.body, RenderContext::PAGE, None)),
        content_type: Some("html".to_owned()),
        base: Some(url.clone()),
        ..Content::default()
    };

    Entry {
        id: url.clone(),
        title: post.title.as_str().into(),
        updated: atom_date(post.date),
        published: Some(atom_date(post.date)),
        links: vec![link(url, "alternate")],
        summary: Some(posts::teaser(post, site).into()),
        content: Some(content),
        ..Entry::default()
    }
}

fn link(href: String, rel: &str) -> Link {
    Link { href, rel: rel.to_owned(), ..Link::default() }
}

fn atom_date(time: Timestamp) -> FixedDateTime {
    FixedDateTime::parse_from_rfc3339(&time.rfc3339()).unwrap_or_default()
}

/// Whether a character is kept out of the feed. XML 1.0 has no way to write most of these, not even
/// as references. It only advises against the other controls.
fn is_forbidden_in_xml(character: char) -> bool {
    match character {
        '\t' | '\n' | '\r' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        other => other.is_control(),
    }
}
