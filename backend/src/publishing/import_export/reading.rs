//! Choosing how the files of an import are read.

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{config::Config, text_file};
use hpc_portal_shared::names::SystemName;
use serde_json::json;

use super::{
    bundle::Bundle,
    files::{Files, is_hidden},
    foreign, site,
};
use crate::{content::records::Kind, publishing::software::lmod};

/// Reads files into a bundle. The portal's own files are to be published, and everything else
/// becomes a draft. With `system`, the file is that system's list of modules.
pub fn read(files: &Files, system: Option<&SystemName>, config: &Config) -> Result<Bundle> {
    let mut bundle = Bundle::default();
    let is_site = site::is_site(files);

    for (path, bytes) in files.iter().filter(|(path, _)| !is_hidden(path)) {
        let outcome = match system {
            Some(system) => read_modules(&mut bundle, system, bytes, config),
            None if is_site => site::read(&mut bundle, path, bytes, config),
            None => foreign::read(&mut bundle, files, path, config),
        };
        outcome.with_context(|| path.clone())?;
    }

    ensure!(is_site || !bundle.is_empty(), "It holds nothing that the portal can read.");
    Ok(bundle)
}

fn read_modules(
    bundle: &mut Bundle,
    system: &SystemName,
    bytes: &[u8],
    config: &Config,
) -> Result<()> {
    let text = text_file::decode(bytes)?;
    let catalogue = lmod::read(&text).map_err(|reason| anyhow!(reason))?;

    bundle.add(Kind::Software, system, &json!(catalogue), true, config)?;
    Ok(())
}
