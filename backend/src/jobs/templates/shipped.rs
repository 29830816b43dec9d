//! The templates that are built into the portal.

use std::{collections::BTreeMap, sync::LazyLock};

use hpc_portal_api_types::job_templates::JobTemplate;
use include_dir::{Dir, File, include_dir};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/job-templates");

/// The shipped templates by their ids, which are the names of their files.
pub(super) static SHIPPED: LazyLock<BTreeMap<String, JobTemplate>> =
    LazyLock::new(|| FILES.files().filter_map(parse).collect());

fn parse(file: &File) -> Option<(String, JobTemplate)> {
    let id = file.path().file_stem()?.to_str()?;
    let template = toml::from_slice(file.contents()).ok()?;

    Some((id.to_owned(), template))
}

#[cfg(test)]
mod tests {
    use hpc_portal_shared::sbatch;

    use super::*;

    #[test]
    fn every_shipped_template_gives_a_clean_script() {
        assert_eq!(SHIPPED.len(), FILES.files().count());

        for (id, template) in SHIPPED.iter() {
            assert_eq!(template.validate(), Ok(()), "{id}");

            let script = template.fill(&BTreeMap::new()).unwrap();
            assert_eq!(sbatch::read(&script).problems, [], "{id}");
        }
    }
}
