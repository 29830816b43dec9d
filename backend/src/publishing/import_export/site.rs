//! Reading the portal's own folder, as `export` writes it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{config::Config, slugs::is_slug, text_file};
use hpc_portal_shared::names::SystemName;
use serde::{Deserialize, Serialize};

use super::{
    bundle::Bundle,
    files::extension,
    incoming::{IncomingRedirect, IncomingUpload},
    markdown_file, toml_file,
};
use crate::{
    benchmarks::import,
    content::{
        media,
        records::{Kind, inputs::decode},
    },
};

pub(super) const MANIFEST_FILE: &str = "hpc-portal.toml";
/// The file that says what each file of an export was made from.
pub(super) const VERSIONS_FILE: &str = "versions.toml";
pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    pub format: u32,
    /// For each kind, the present slug of each old one.
    #[serde(default)]
    pub redirects: BTreeMap<String, BTreeMap<String, String>>,
}

pub(super) fn is_site<'a>(mut paths: impl Iterator<Item = &'a str>) -> bool {
    let is_system_record = |path: &str| path.starts_with("systems/") && path.ends_with(".toml");
    paths.any(|path| path == MANIFEST_FILE || is_system_record(path))
}

/// Whether the files of this kind are Markdown below a TOML header.
pub(super) fn is_markdown(kind: Kind) -> bool {
    matches!(kind, Kind::Doc | Kind::News | Kind::Event)
}

pub(super) fn extension_for(kind: Kind) -> &'static str {
    if is_markdown(kind) { "md" } else { "toml" }
}

/// The name of an item in an export's list of versions, which is its path without the extension.
pub(super) fn version_key(kind: Kind, slug: &str, is_published: bool) -> String {
    let folder = if is_published { "" } else { "drafts/" };
    format!("{folder}{}/{slug}", kind.name())
}

/// Reads one file of a site into the bundle.
pub(super) fn read(bundle: &mut Bundle, path: &str, bytes: &[u8], config: &Config) -> Result<()> {
    match path {
        MANIFEST_FILE => return read_manifest(bundle, bytes, config),
        VERSIONS_FILE => return read_versions(bundle, bytes, config),
        "site.toml" => return Ok(()),
        _ => {}
    }

    let publish = !path.starts_with("drafts/");
    let inner_path = path.strip_prefix("drafts/").unwrap_or(path);
    let (folder, name) = inner_path.split_once('/').unwrap_or(("", inner_path));

    if folder == "benchmarks" {
        return read_benchmark(bundle, name, bytes, config);
    }
    if folder == "media" {
        return read_upload(bundle, name, bytes);
    }

    if let Some(kind) = Kind::named(folder)
        && extension(name) == extension_for(kind)
        && let Some((stem, _)) = name.rsplit_once('.')
    {
        return read_item(bundle, kind, &stem.to_lowercase(), publish, bytes, config);
    }

    bundle.note(path, "This is no part of a site, and was passed over.");
    Ok(())
}

fn read_manifest(bundle: &mut Bundle, bytes: &[u8], config: &Config) -> Result<()> {
    let value = toml_file::read(bytes, &config.site.zone)?;
    ensure!(
        value["format"].as_u64() <= Some(FORMAT_VERSION.into()),
        "this folder is from a newer hpc-portal; import it with that version"
    );

    let manifest: Manifest = decode(&value).map_err(|reason| anyhow!(reason))?;
    for (kind_name, moves) in manifest.redirects {
        let kind = Kind::named(&kind_name)
            .with_context(|| format!("redirects.{kind_name}: there is no such kind of content"))?;

        for (old, new) in moves {
            for slug in [&old, &new] {
                kind.check_slug(slug).map_err(|reason| anyhow!("redirects: {reason}"))?;
            }
            bundle.redirects.push(IncomingRedirect { kind, old, new });
        }
    }
    Ok(())
}

fn read_versions(bundle: &mut Bundle, bytes: &[u8], config: &Config) -> Result<()> {
    let value = toml_file::read(bytes, &config.site.zone)?;
    bundle.versions = decode(&value).map_err(|reason| anyhow!(reason))?;
    Ok(())
}

/// Reads a benchmark's output. `name` is its path below `benchmarks/`.
fn read_benchmark(bundle: &mut Bundle, name: &str, bytes: &[u8], config: &Config) -> Result<()> {
    let (folder, _) = name
        .split_once('/')
        .filter(|(folder, _)| is_slug(folder))
        .context("put it in a folder that is named after its system")?;
    let system = SystemName::new(folder);

    let run = import::read(&system, bytes, &import::Labels::default(), config);
    bundle.benchmarks.push(run.map_err(|reason| anyhow!(reason))?);
    Ok(())
}

/// Reads an upload. `name` is its path below `media/`, in which a folder says who may read it.
fn read_upload(bundle: &mut Bundle, name: &str, bytes: &[u8]) -> Result<()> {
    let (readers, file_name) = name.split_once('/').unwrap_or(("public", name));

    bundle.add_upload(IncomingUpload {
        name: media::name_of(file_name).context("rename the file")?,
        readers: Visibility::named(readers),
        bytes: bytes.to_vec(),
        may_replace: true,
    })
}

fn read_item(
    bundle: &mut Bundle,
    kind: Kind,
    slug: &str,
    publish: bool,
    bytes: &[u8],
    config: &Config,
) -> Result<()> {
    let zone = &config.site.zone;
    let text = text_file::decode(bytes)?;
    let record = if is_markdown(kind) {
        markdown_file::read_with_toml_header(&text, zone)?
    } else {
        toml_file::read(text.as_bytes(), zone)?
    };

    bundle.add(kind, slug, &record, publish, config).map_err(|error| with_line(error, &text))?;
    Ok(())
}

/// Puts the number of the faulty line in front of an error, if the error names a key.
fn with_line(error: anyhow::Error, text: &str) -> anyhow::Error {
    match toml_file::line_of_fault(text, &error.to_string()) {
        Some(line) => error.context(format!("line {line}")),
        None => error,
    }
}
