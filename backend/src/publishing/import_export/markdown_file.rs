//! Markdown files: the portal's own, and those of MkDocs, Jekyll, Hugo and the like.

use anyhow::{Context, Result};
use hpc_portal_base::{clock, text_file};
use jiff::tz::TimeZone;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Value, json};
use url::Url;

use super::{Converted, Files, page_slug, site, title_of, upload_name};
use crate::content::records::Kind;

/// The header between two lines of `fence`, and the text after it.
fn split<'a>(text: &'a str, fence: &str) -> Option<(&'a str, &'a str)> {
    let rest = text.trim_start().strip_prefix(fence)?.trim_start_matches([' ', '\t']);
    let (header, body) = {
        let end = format!("\n{fence}");
        let mut cuts =
            rest.match_indices(&end).map(|(at, _)| (&rest[..at], &rest[at + end.len()..]));
        let first = cuts.clone().next().filter(|_| rest.starts_with('\n'))?;
        // A string in the header can hold a line that looks like the fence.
        cuts.by_ref()
            .take(16)
            .find(|(header, _)| fence == "+++" && header.parse::<toml::Table>().is_ok())
            .unwrap_or(first)
    };
    let body = body.trim_start_matches([' ', '\t']);
    Some((header, body.strip_prefix('\n').unwrap_or(body)))
}

pub(super) fn own(text: &str, zone: &TimeZone) -> Result<Value> {
    let (header, body) = split(text, "+++")
        .context("line 1: it must start with a TOML header between two lines of +++")?;
    let mut record = site::json(text_file::toml(header.as_bytes())?.into(), zone);
    record["body"] = body.into();
    Ok(record)
}

pub(super) fn foreign(files: &Files, path: &str, text: &str, zone: &TimeZone) -> Result<Converted> {
    let mut header = match split(text, "---") {
        _ if split(text, "+++").is_some() => own(text, zone)?,
        // Only YAML's plain `key: value` lines are read. The rest is reported.
        Some((header, body)) => {
            let pairs = header
                .lines()
                .filter(|line| !line.starts_with([' ', '#', '-']))
                .filter_map(|line| line.split_once(':'));
            pairs
                .map(|(key, value)| (key.trim(), value.trim().trim_matches(['"', '\''])))
                .chain([("body", body)])
                .collect()
        }
        None => json!({ "body": text }),
    };
    let mut take = |key: &str| {
        header
            .as_object_mut()?
            .remove(key)
            .map(|value| value.as_str().map_or(value.to_string(), str::to_owned))
    };
    let whole = take("body").unwrap_or_default();
    let title = take("title");
    let summary = take("description").or_else(|| take("summary"));
    let order: Option<u32> =
        ["weight", "nav_order", "order"].into_iter().find_map(|key| take(key)?.parse().ok());
    let date = take("date")
        .filter(|_| path.contains("posts/") || path.contains("news/") || path.contains("blog/"));
    let date = date.and_then(|date| clock::parse(&date, zone));
    let visibility = take("visibility");

    let mut notes: Vec<String> = header
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| format!("The header's “{key}” is not kept."))
        .collect();
    let (heading, body) = whole.trim_start().strip_prefix("# ").map_or((None, &*whole), |rest| {
        rest.split_once('\n').map_or((Some(rest), ""), |(it, body)| (Some(it), body))
    });
    let above = text.lines().count().saturating_sub(body.lines().count());
    let is_extension = |line: &&str| {
        ["!!!", "???", ":::", "{%", "{{<", "{{%", "=== \""]
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
    };
    notes.extend((above + 1..).zip(body.lines()).filter(|(_, line)| is_extension(line)).map(
        |(number, line)| {
            format!("Line {number}: “{}” is not Markdown, and stays as text.", line.trim())
        },
    ));

    let slug = page_slug(path);
    let title = title.or(heading.map(|it| it.trim().to_owned())).unwrap_or_else(|| title_of(&slug));
    let mut record = json!({ "title": title, "summary": summary, "body": format!("{}\n", relink(files, path, body).trim_matches('\n')) });
    if let Some(visibility) = visibility {
        record["visibility"] = visibility.into();
    }
    Ok(match date {
        Some(date) => {
            record["date"] = json!(date);
            Converted {
                kind: Kind::News,
                slug: slug.rsplit('/').next().unwrap_or_default().to_owned(),
                record,
                notes,
            }
        }
        None => {
            record["order"] = json!(order);
            Converted { kind: Kind::Doc, slug, record, notes }
        }
    })
}

/// Points links between the folder's files at the pages and uploads that those become.
fn relink(files: &Files, path: &str, body: &str) -> String {
    let target = |link: &str| {
        let url = Url::from_file_path(format!("/{path}"))
            .ok()?
            .join(link)
            .ok()
            .filter(|url| url.scheme() == "file" && !link.starts_with('#'))?;
        let file = url.to_file_path().ok()?.to_str()?.trim_start_matches('/').to_owned();
        files.get(&file)?;
        Some(match super::extension(&file).as_str() {
            "md" | "markdown" => {
                Kind::Doc.url(&page_slug(&file))
                    + &url.fragment().map(|it| format!("#{it}")).unwrap_or_default()
            }
            _ => format!("/media/{}", upload_name(&file)?),
        })
    };
    let parser = Parser::new(body).into_offset_iter();
    let mut links: Vec<(String, std::ops::Range<usize>)> = parser
        .reference_definitions()
        .iter()
        .map(|(_, it)| (it.dest.to_string(), it.span.clone()))
        .collect();
    links.extend(parser.filter_map(|(event, span)| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some((dest_url.into_string(), span))
        }
        _ => None,
    }));
    let mut edits: Vec<(usize, usize, String)> = links
        .iter()
        .filter_map(|(link, span)| {
            Some((span.start + body[span.clone()].rfind(link)?, link.len(), target(link)?))
        })
        .collect();
    edits.sort();

    let mut text = String::new();
    let mut copied_to = 0;
    for (start, length, new) in edits {
        if start >= copied_to {
            text.extend([&body[copied_to..start], new.as_str()]);
            copied_to = start + length;
        }
    }
    text + &body[copied_to..]
}
