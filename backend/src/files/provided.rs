//! The folders that the centre provides: homes, and each tier's folders for users and projects.

use std::{collections::BTreeSet, path::Path};

use hpc_portal_cluster::sftp::FileError;

use super::Place;
use crate::{content::records::system::tier_rules, storage::tiers};

const ANY_PROJECT: &str = "{project}";

/// `entry` is the place's path with the links above it followed.
pub(super) async fn is_or_holds_one(place: &Place, entry: &str) -> Result<bool, FileError> {
    let patterns = patterns(place).await;
    if patterns.iter().any(|pattern| leads_to(&place.path, pattern) || leads_to(entry, pattern)) {
        return Ok(true);
    }

    // Any folder on the way to one may be a link, which gives it a second path.
    for pattern in &patterns {
        let folders = Path::new(pattern).ancestors().filter_map(Path::to_str);
        let folders = folders.filter(|folder| folder.len() > 1 && !folder.contains(ANY_PROJECT));

        for folder in folders.collect::<Vec<&str>>() {
            let real = match place.files().real_path(folder).await {
                Err(FileError::Missing(_) | FileError::Denied(_)) => continue,
                real => real?,
            };
            if leads_to(entry, &format!("{real}{}", &pattern[folder.len()..])) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// By its path alone, so that no other tier's file system is asked.
pub(super) async fn looks_like_one(place: &Place) -> bool {
    patterns(place).await.iter().any(|pattern| leads_to(&place.path, pattern))
}

/// Projects' folders are known by the tier's pattern, so that nothing hangs on Slurm's accounting.
async fn patterns(place: &Place) -> BTreeSet<String> {
    let mut patterns = BTreeSet::from([place.home.clone()]);

    for tier in tiers::of(&place.site, place.system()) {
        // In a folder of the user's own, the pattern would match all that they keep there.
        let pattern = tier.path.as_deref().unwrap_or(&tier.mount);
        let lies_in_own =
            pattern.split_once(ANY_PROJECT).is_some_and(|(above, _)| above.contains("{user}/"));
        let known = if lies_in_own { place.user.projects().await } else { None };

        let projects = known.unwrap_or_else(|| vec![ANY_PROJECT.to_owned().into()]);
        patterns.extend(tier_rules::paths(tier, &place.user.name, &projects));
        patterns.insert(tier.mount.clone());
    }
    patterns
}

/// Whether `path` is a folder of the pattern's, or lies above one.
fn leads_to(path: &str, pattern: &str) -> bool {
    let mut wanted = pattern.split('/').filter(|part| !part.is_empty());

    path.split('/').filter(|name| !name.is_empty()).all(|name| {
        wanted.next().is_some_and(|part| match part.split_once(ANY_PROJECT) {
            Some((start, after)) => {
                let end = after.rsplit(ANY_PROJECT).next().unwrap_or(after);
                name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            }
            None => name == part,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_folders_and_those_above_but_not_what_is_in_them() {
        let covers = |path: &str| leads_to(path, "/store/p_{project}/data/");
        assert_eq!(["/store", "/store/p_any", "/store/p_any/data"].map(covers), [true; 3]);
        assert_eq!(
            ["/store/any", "/store/p_any/own", "/store/p_any/data/file"].map(covers),
            [false; 3]
        );
    }
}
