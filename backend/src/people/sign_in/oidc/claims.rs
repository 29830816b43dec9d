//! From a provider's claims to a person's name, role and cluster account.

use anyhow::{Context, Result, ensure};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::config::Oidc;
use hpc_portal_shared::names;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::identity::people::Identity;

#[derive(Clone, Deserialize)]
pub struct Claims(Map<String, Value>);

impl Claims {
    /// A claim by its name, or else by a dotted path into nested claims.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let mut steps = name.split('.');
        self.0.get(name).or_else(|| {
            let first = self.0.get(steps.next()?)?;
            steps.try_fold(first, |value, step| value.get(step))
        })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| is_one_line(text))
    }

    /// As `text`, but providers that sit on LDAP give each value in a list.
    fn first_text(&self, name: &str) -> Option<&str> {
        self.values(name).first()?.as_str().filter(|text| is_one_line(text))
    }

    fn values(&self, name: &str) -> &[Value] {
        match self.get(name) {
            Some(Value::Array(values)) => values,
            Some(one) => std::slice::from_ref(one),
            None => &[],
        }
    }

    pub fn are_complete(&self, settings: &Oidc) -> bool {
        [settings.username_claim.as_str(), &settings.groups_claim, "email"]
            .iter()
            .all(|name| self.get(name).is_some())
    }

    /// Entra ID leaves out the groups of someone who has many, and says only where they are.
    pub fn has_too_many_groups(&self) -> bool {
        self.get("_claim_names.groups").is_some() || self.get("hasgroups").is_some()
    }

    fn unix_name(&self, settings: &Oidc) -> Option<&str> {
        // Of several names, no one can tell which is meant.
        let [only] = self.values(&settings.username_claim) else { return None };
        let claimed = only.as_str()?;

        let is_ours = |domain: &str| {
            settings.username_domains.iter().any(|ours| ours.eq_ignore_ascii_case(domain))
        };
        let name = match claimed.split_once('@') {
            Some((name, domain)) if is_ours(domain) => name,
            _ => claimed,
        };
        names::is_unix_name(name).then_some(name)
    }

    fn role(&self, settings: &Oidc) -> Role {
        let groups = self.values(&settings.groups_claim);
        // Keycloak gives a group's path. Only one at the top has no other name in it.
        let is_in = |name: &String| {
            let mut groups = groups.iter().filter_map(Value::as_str);
            groups.any(|group| group == name || group.strip_prefix('/') == Some(name.as_str()))
        };

        if settings.admin_groups.iter().any(is_in) {
            Role::Admin
        } else if settings.editor_groups.iter().any(is_in) {
            Role::Editor
        } else {
            Role::User
        }
    }

    /// Adds userinfo's claims. The signed ones win.
    pub fn complete_with(&mut self, userinfo: Self) -> Result<()> {
        ensure!(userinfo.get("sub") == self.get("sub"), "userinfo describes someone else");
        for (name, value) in userinfo.0 {
            self.0.entry(name).or_insert(value);
        }
        Ok(())
    }

    pub fn identity(&self, settings: &Oidc) -> Result<Identity> {
        let subject = self.text("sub").context("the subject is empty")?;
        let claimed = self.first_text(&settings.username_claim);
        let unix_name = self.unix_name(settings);
        if unix_name.is_none() {
            tracing::info!(
                subject,
                claimed,
                claim = settings.username_claim,
                "no usable Unix name"
            );
        }

        let email = self.first_text("email");
        Ok(Identity {
            issuer: settings.issuer.clone(),
            subject: subject.to_owned(),
            name: self.first_text("name").or(claimed).or(email).unwrap_or(subject).to_owned(),
            email: email.map(str::to_owned),
            role: self.role(settings),
            unix_name: unix_name.map(str::to_owned),
        })
    }
}

fn is_one_line(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn identity(claims: Value) -> Identity {
        let settings = json!({ "issuer": "i", "client_id": "c", "username_claim": "uid", "groups_claim": "realm.roles",
                               "admin_groups": ["ops"], "editor_groups": ["docs"] });
        Claims::deserialize(claims)
            .unwrap()
            .identity(&Oidc::deserialize(settings).unwrap())
            .unwrap()
    }

    #[test]
    fn the_highest_role_wins_and_group_names_match_whole() {
        for (groups, role) in [
            (json!(["docs", "ops"]), Role::Admin),
            (json!("docs"), Role::Editor),
            (json!(["ops2", 1]), Role::User),
        ] {
            assert_eq!(identity(json!({ "sub": "1", "realm": { "roles": groups } })).role, role);
        }
    }

    #[test]
    fn a_unix_name_is_kept_exactly_or_not_at_all() {
        for name in ["a.b@ad.example", "03423453", "Alice_2"] {
            assert_eq!(
                identity(json!({ "sub": "1", "uid": name })).unix_name.as_deref(),
                Some(name)
            );
        }
        for name in [
            json!("-u"),
            json!("#0"),
            json!("a b"),
            json!("../x"),
            json!("a\nb"),
            json!("+0"),
            json!(0),
        ] {
            assert_eq!(identity(json!({ "sub": "1", "uid": name })).unix_name, None, "{name}");
        }
    }

    #[test]
    fn userinfo_about_someone_else_is_refused() {
        let mut claims = Claims::deserialize(json!({ "sub": "1" })).unwrap();
        assert!(
            claims
                .complete_with(Claims::deserialize(json!({ "sub": "2", "uid": "x" })).unwrap())
                .is_err()
        );
    }
}
