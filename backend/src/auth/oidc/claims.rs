//! From a provider's claims to a person's name, role and cluster account.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    auth::{
        Role,
        people::{self, Identity},
    },
    config::Oidc,
};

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
        self.get(name)?.as_str().filter(|text| !text.is_empty() && !text.contains(char::is_control))
    }

    pub fn are_complete(&self, settings: &Oidc) -> bool {
        self.get(&settings.username_claim).is_some() && self.get(&settings.groups_claim).is_some()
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
        let claimed = self.text(&settings.username_claim);
        let unix_name = claimed.filter(|name| people::is_unix_name(name));
        if unix_name.is_none() {
            tracing::info!(
                subject,
                claimed,
                claim = settings.username_claim,
                "no usable Unix name"
            );
        }
        let groups = match self.get(&settings.groups_claim) {
            Some(Value::Array(groups)) => groups.as_slice(),
            Some(one) => std::slice::from_ref(one),
            None => &[],
        };
        let is_in =
            |names: &[String]| names.iter().any(|name| groups.iter().any(|group| group == name));
        let roles =
            [(&settings.admin_groups, Role::Admin), (&settings.editor_groups, Role::Editor)];
        Ok(Identity {
            issuer: settings.issuer.clone(),
            subject: subject.to_owned(),
            name: self
                .text("name")
                .or(claimed)
                .or(self.text("email"))
                .unwrap_or(subject)
                .to_owned(),
            email: self.text("email").map(str::to_owned),
            role: roles
                .into_iter()
                .find(|(groups, _)| is_in(groups))
                .map_or(Role::User, |(_, role)| role),
            unix_name: unix_name.map(str::to_owned),
        })
    }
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
