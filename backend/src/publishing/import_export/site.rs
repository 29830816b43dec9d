//! Reading the portal's own folder, as `export` writes it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{clock, config::Config, text_file};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Bundle, Files, markdown_file};
use crate::{
    benchmarks::import,
    content::{
        media,
        records::{Kind, inputs::decode},
    },
};

pub(super) const MANIFEST: &str = "hpc-portal.toml";
/// What each file of an export was made from.
pub(super) const VERSIONS: &str = "versions.toml";
pub(super) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    pub format: u32,
    /// For each kind, from an old slug to the present one.
    #[serde(default)]
    pub redirects: BTreeMap<String, BTreeMap<String, String>>,
}

pub(super) fn is_site(files: &Files) -> bool {
    files
        .keys()
        .any(|path| path == MANIFEST || (path.starts_with("systems/") && path.ends_with(".toml")))
}

/// Those whose text is Markdown below a TOML header.
pub(super) fn is_markdown(kind: Kind) -> bool {
    matches!(kind, Kind::Doc | Kind::News | Kind::Event)
}

pub(super) fn read(bundle: &mut Bundle, path: &str, bytes: &[u8], config: &Config) -> Result<()> {
    let (inner, publish) =
        path.strip_prefix("drafts/").map_or((path, true), |inner| (inner, false));
    let (folder, name) = inner.split_once('/').unwrap_or(("", inner));
    let zone = &config.site.zone;
    let extension = super::extension(name);
    match Kind::named(folder) {
        None if path == MANIFEST => manifest(bundle, &json(text_file::toml(bytes)?.into(), zone)),
        None if path == VERSIONS => {
            let versions = json(text_file::toml(bytes)?.into(), zone);
            bundle.versions = decode(&versions).map_err(|why| anyhow!(why))?;
            Ok(())
        }
        None if path == "site.toml" => Ok(()),
        None if folder == "benchmarks" => {
            let system = name
                .split_once('/')
                .map(|(system, _)| system)
                .filter(|it| hpc_portal_base::slugs::is_slug(it));
            let run = import::read(
                system.context("put it in a folder that is named after its system")?,
                bytes,
                &import::Labels::default(),
                config,
            );
            bundle.benchmarks.push(run.map_err(|why| anyhow!(why))?);
            Ok(())
        }
        None if folder == "media" => {
            let (readers, file) = name.split_once('/').unwrap_or(("public", name));
            bundle.add_upload(
                media::name_of(file).context("rename the file")?,
                Visibility::named(readers),
                bytes,
                true,
            )
        }
        Some(kind) if extension == if is_markdown(kind) { "md" } else { "toml" } => {
            let text = text_file::decode(bytes)?;
            let record = match is_markdown(kind) {
                true => markdown_file::own(&text, zone)?,
                false => json(text_file::toml(text.as_bytes())?.into(), zone),
            };
            let slug = name[..name.len() - extension.len() - 1].to_lowercase();
            bundle.add(kind, &slug, &record, publish, config).map(drop).map_err(
                |why| match line_of(&text, &why.to_string()) {
                    Some(line) => why.context(format!("line {line}")),
                    None => why,
                },
            )
        }
        _ => {
            bundle.note(path, "This is no part of a site, and was passed over.");
            Ok(())
        }
    }
}

fn manifest(bundle: &mut Bundle, value: &Value) -> Result<()> {
    ensure!(
        value["format"].as_u64() <= Some(FORMAT.into()),
        "this folder is from a newer hpc-portal; import it with that version"
    );
    for (kind, moves) in decode::<Manifest>(value).map_err(|why| anyhow!(why))?.redirects {
        let kind = Kind::named(&kind)
            .with_context(|| format!("redirects.{kind}: there is no such kind of content"))?;
        for (old, new) in moves {
            kind.check_slug(&old)
                .and(kind.check_slug(&new))
                .map_err(|why| anyhow!("redirects: {why}"))?;
            bundle.redirects.push((kind, old, new));
        }
    }
    Ok(())
}

/// TOML's own dates become text. One that names no zone is in the centre's.
pub(super) fn json(value: toml::Value, zone: &TimeZone) -> Value {
    match value {
        toml::Value::Datetime(date) => clock::parse(&date.to_string(), zone)
            .map_or(date.to_string(), |time| time.rfc3339())
            .into(),
        toml::Value::Array(items) => items.into_iter().map(|item| json(item, zone)).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, item)| (key, json(item, zone))).collect()
        }
        plain => serde_json::to_value(plain).unwrap_or_default(),
    }
}

/// The line of the key that a message such as `storage[1].size_tb: …` starts with.
fn line_of(text: &str, message: &str) -> Option<usize> {
    use toml::de::{DeTable, DeValue};
    let (header, skipped) = text
        .strip_prefix("+++\n")
        .map_or((text, 0), |rest| (rest.split("\n+++").next().unwrap_or(rest), 1));
    let root = DeValue::Table(DeTable::parse(header).ok()?.into_inner());
    let mut value = &root;
    let mut offset = 0;
    for key in message.split_once(": ")?.0.split(['.', '[', ']']).filter(|key| !key.is_empty()) {
        let Some(inner) =
            key.parse::<usize>().map_or_else(|_| value.get(key), |index| value.get(index))
        else {
            break;
        };
        (value, offset) = (inner.get_ref(), inner.span().start);
    }
    Some(header[..offset].matches('\n').count() + 1 + skipped)
}
