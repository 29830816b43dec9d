//! The folders that the centre provides: homes, and each tier's folders for users and projects.

use std::{collections::BTreeSet, path::Path};

use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::sftp::FileError;
use hpc_portal_shared::names::ProjectName;

use super::location::FileLocation;
use crate::{content::records::system::tier_rules, failure::Failure};

const ANY_PROJECT: &str = "{project}";

/// The user's home, and then where each tier has them and their projects work.
pub fn own_folders(location: &FileLocation, projects: &[ProjectName]) -> Vec<String> {
    let home = location.home();
    let mut folders = vec![home.to_owned()];

    for tier in location.tiers() {
        let mut paths = tier_rules::paths(tier, &location.user().name, projects);
        if paths.is_empty() {
            paths.push(tier.mount.clone());
        }
        folders.extend(paths.into_iter().filter(|path| path != home));
    }

    folders
}

/// The entry's path for a change that takes it away, which no provided folder may suffer.
pub async fn removable_path(location: &FileLocation) -> Result<String, Failure> {
    let entry_path = location.entry_path().await?;

    if is_or_holds_one(location, &entry_path).await? {
        let message =
            "The centre provides this folder. You can rename or delete only what is in it.";
        return Err(Failure::new(ErrorCode::FileDenied, message));
    }
    Ok(entry_path)
}

/// Whether the location seems to be a provided folder, or to lie above one. It goes by the path
/// alone, so that no other tier's file system is asked.
pub async fn looks_like_one(location: &FileLocation) -> bool {
    let patterns = patterns(location).await;
    patterns.iter().any(|pattern| leads_to(location.path(), pattern))
}

/// Whether the location is a provided folder, or lies above one, by any of their paths.
/// `entry_path` is the location's path with the links above it followed.
async fn is_or_holds_one(location: &FileLocation, entry_path: &str) -> Result<bool, FileError> {
    let patterns = patterns(location).await;
    for pattern in &patterns {
        if leads_to(location.path(), pattern) || leads_to(entry_path, pattern) {
            return Ok(true);
        }
    }

    // Any folder on the way to one may be a link, which gives it a second path.
    for pattern in &patterns {
        for folder in fixed_ancestors(pattern) {
            let real_folder = match location.files().real_path(folder).await {
                Ok(real_folder) => real_folder,
                Err(FileError::Missing(_) | FileError::Denied(_)) => continue,
                Err(error) => return Err(error),
            };

            let rest = &pattern[folder.len()..];
            if leads_to(entry_path, &format!("{real_folder}{rest}")) {
                return Ok(true);
            }
        }
    }

    Ok(false)
}

/// The pattern and the folders above it, without `/` and without those that depend on a project.
fn fixed_ancestors(pattern: &str) -> Vec<&str> {
    let ancestors = Path::new(pattern).ancestors().filter_map(Path::to_str);
    ancestors.filter(|folder| folder.len() > 1 && !folder.contains(ANY_PROJECT)).collect()
}

/// The paths of all provided folders. Those of projects are known by the tier's pattern, so that
/// nothing hangs on Slurm's accounting.
async fn patterns(location: &FileLocation) -> BTreeSet<String> {
    let user = location.user();
    let mut patterns = BTreeSet::from([location.home().to_owned()]);

    for tier in location.tiers() {
        // In a folder of the user's own, the pattern would match all that they keep there.
        let pattern = tier.path.as_deref().unwrap_or(&tier.mount);
        let lies_in_own_folder =
            pattern.split_once(ANY_PROJECT).is_some_and(|(above, _)| above.contains("{user}/"));

        let known_projects = if lies_in_own_folder { user.projects().await } else { None };
        let projects = known_projects.unwrap_or_else(|| vec![ProjectName::new(ANY_PROJECT)]);

        patterns.extend(tier_rules::paths(tier, &user.name, &projects));
        patterns.insert(tier.mount.clone());
    }

    patterns
}

/// Whether `path` is a folder of the pattern's, or lies above one.
fn leads_to(path: &str, pattern: &str) -> bool {
    let mut pattern_parts = pattern.split('/').filter(|part| !part.is_empty());
    let mut names = path.split('/').filter(|name| !name.is_empty());

    names.all(|name| pattern_parts.next().is_some_and(|part| fits(name, part)))
}

/// Whether one name of a path fits one part of a pattern.
fn fits(name: &str, part: &str) -> bool {
    let Some((prefix, after)) = part.split_once(ANY_PROJECT) else { return name == part };
    let suffix = after.rsplit(ANY_PROJECT).next().unwrap_or(after);

    name.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_folders_and_those_above_but_not_what_is_in_them() {
        let pattern = "/store/p_{project}/data/";

        for covered in ["/store", "/store/p_any", "/store/p_any/data"] {
            assert!(leads_to(covered, pattern), "{covered}");
        }
        for other in ["/store/any", "/store/p_any/own", "/store/p_any/data/file"] {
            assert!(!leads_to(other, pattern), "{other}");
        }
    }
}
