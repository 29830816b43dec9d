//! Short-lived Slurm tokens, and who never gets one.

use hpc_portal_slurm::{self as slurm, Credentials, JwtKey};

use crate::{auth::people, config::ClusterSettings};

pub const TOKEN_SECONDS: i64 = 60;

pub struct Signer {
    key: JwtKey,
    denied: Vec<String>,
    allow_numeric: bool,
}

impl Signer {
    pub fn new(key: &[u8], settings: &ClusterSettings) -> Result<Self, String> {
        Ok(Self {
            key: JwtKey::new(key).map_err(|why| format!("not a key ({why})"))?,
            denied: ["root".to_owned(), settings.slurm_user.clone()]
                .into_iter()
                .chain(settings.deny_users.clone())
                .collect(),
            allow_numeric: settings.allow_numeric_users,
        })
    }

    /// Whether the portal may act as this account, towards Slurm or on its files.
    pub fn admit(&self, user: &str) -> Result<(), String> {
        // Some directories ignore case, and Slurm may read digits as a uid.
        let is_denied = self.denied.iter().any(|denied| denied.eq_ignore_ascii_case(user));
        let is_numeric = user.bytes().all(|byte| byte.is_ascii_digit());
        let is_system_uid = user.parse::<u64>().is_ok_and(|uid| uid < 1000);
        if is_denied || is_system_uid || !people::is_unix_name(user) {
            Err(format!("The portal never acts as the account “{user}”."))
        } else if is_numeric && !self.allow_numeric {
            Err(format!(
                "The account name “{user}” is all digits, which this portal is not set up to allow."
            ))
        } else {
            Ok(())
        }
    }

    pub fn sign(&self, user: &str) -> Result<Credentials, slurm::Error> {
        self.admit(user).map_err(|_| slurm::Error::Denied)?;
        self.key.sign(user, TOKEN_SECONDS).map_err(|_| slurm::Error::TokenRejected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn privileged_and_ambiguous_names_get_no_token() {
        let signer = |allow_numeric| Signer {
            key: JwtKey::new(&[1; 32]).unwrap(),
            denied: vec!["root".into()],
            allow_numeric,
        };
        for name in ["root", "Root", "0", "000", "", "-u"] {
            assert!(signer(true).sign(name).is_err(), "{name}");
        }
        assert!(signer(false).sign("03423453").is_err());
        assert!(signer(true).sign("03423453").is_ok());
    }
}
