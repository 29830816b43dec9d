//! The accounts that nothing is signed for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hpc_portal_base::config::{ClusterSettings, SignerSettings};
use hpc_portal_shared::names;

const NOBODY: [u32; 2] = [65_534, 65_535];

/// What the name alone tells.
pub fn admit_name(settings: &ClusterSettings, user: &str) -> Result<(), String> {
    let mut denied = ["root", &settings.slurm_user]
        .into_iter()
        .chain(settings.deny_users.iter().map(String::as_str));
    // Some directories ignore case, and Slurm may read digits as a uid.
    let is_denied = denied.any(|denied| denied.eq_ignore_ascii_case(user));
    let is_numeric = user.bytes().all(|byte| byte.is_ascii_digit());
    let is_system_uid = user.parse::<u64>().is_ok_and(|uid| uid < 1000);
    if is_denied || is_system_uid || !names::is_unix_name(user) {
        Err(format!("The portal never acts as the account “{}”.", user.escape_debug()))
    } else if is_numeric && !settings.allow_numeric_users {
        Err(format!(
            "The account name “{user}” is all digits, which this portal is not set up to allow."
        ))
    } else {
        Ok(())
    }
}

struct Account {
    /// As the directory spells it.
    name: String,
    uid: u32,
    shell: PathBuf,
}

fn look_up(passwd_file: Option<&Path>, user: &str) -> Result<Option<Account>> {
    let Some(file) = passwd_file else {
        let found = nix::unistd::User::from_name(user).context("the host's directory failed")?;
        return Ok(found.map(|user| Account {
            name: user.name,
            uid: user.uid.as_raw(),
            shell: user.shell,
        }));
    };

    let bytes = hpc_portal_base::config::read_file("signer.passwd_file", file)?;
    Ok(hpc_portal_base::text_file::decode(&bytes)?.lines().find_map(|line| {
        let fields: Vec<&str> = line.trim().split(':').collect();
        let uid = fields.get(2).filter(|_| fields[0] == user)?.parse().ok()?;
        let shell = fields.get(6).copied().unwrap_or_default().into();
        Some(Account { name: user.to_owned(), uid, shell })
    }))
}

/// Why the account is refused, if it is. It blocks while a directory answers.
pub(super) fn objection(
    signer: &SignerSettings,
    settings: &ClusterSettings,
    user: &str,
) -> Result<Option<String>> {
    if let Err(why) = admit_name(settings, user) {
        return Ok(Some(why));
    }
    let find = |name: &str| look_up(signer.passwd_file.as_deref(), name);
    // Another spelling would pass the checks that go by name.
    let Some(Account { uid, shell, .. }) = find(user)?.filter(|found| found.name == user) else {
        return Ok(Some(format!("The portal's signer knows no account called “{user}”.")));
    };
    let mut is_alias = uid == 0;
    for denied in settings.deny_users.iter().chain([&settings.slurm_user]) {
        is_alias |= find(denied)?.is_some_and(|other| other.uid == uid);
    }
    let is_portals = settings.poll_user == user || settings.benchmark_user.as_deref() == Some(user);
    let is_system = (uid < signer.min_uid || NOBODY.contains(&uid)) && !is_portals;
    if is_alias || is_system {
        return Ok(Some(format!("The portal never acts as a system account, such as “{user}”.")));
    }

    // Neither a job nor internal-sftp runs the account's shell, so nothing else would stop it.
    let is_locked = signer.locked_shells.iter().any(|locked| shell.ends_with(locked));
    Ok((is_locked && !is_portals)
        .then(|| format!("The account “{user}” is locked on the cluster. Ask your centre.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(more: &str) -> ClusterSettings {
        toml::from_str(&format!("url = 'unix:/s'\njwt_key_file = 'k'\npoll_user = 'portal'\ndeny_users = ['eve']\n{more}")).unwrap()
    }

    #[test]
    fn privileged_and_ambiguous_names_are_refused() {
        let numeric = settings("allow_numeric_users = true");
        for name in ["root", "Root", "slurm", "EVE", "0", "000", "", "-u", "alice,root"] {
            assert!(admit_name(&numeric, name).is_err(), "{name}");
        }
        assert!(admit_name(&settings(""), "03423453").is_err());
        assert!(admit_name(&numeric, "03423453").is_ok());
    }

    #[test]
    fn system_accounts_their_other_names_and_strangers_are_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let uids = [
            ("alice", 1000),
            ("portal", 900),
            ("toor", 0),
            ("munge", 999),
            ("slurm", 64030),
            ("twin", 64030),
            ("nobody", 65534),
        ];
        std::fs::write(
            &file,
            format!(
                "\u{feff}{}",
                uids.map(|(name, uid)| format!("{name}:x:{uid}:1::/:/bin/sh\r\n")).concat()
            ),
        )
        .unwrap();
        let signer = SignerSettings {
            socket: "s".into(),
            min_uid: 1000,
            passwd_file: Some(file.path().into()),
            locked_shells: Vec::new(),
        };
        let names = uids.iter().map(|(name, _)| *name).chain(["Alice", "stranger"]);
        let admitted: Vec<&str> = names
            .filter(|name| objection(&signer, &settings(""), name).unwrap().is_none())
            .collect();
        assert_eq!(admitted, ["alice", "portal"]);
        let on_host = SignerSettings { passwd_file: None, ..signer };
        assert!(
            objection(&on_host, &settings(""), "daemon")
                .unwrap()
                .unwrap()
                .contains("system account")
        );
    }
}
