//! Reading the file, and laying the environment over it.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use toml::{Table, Value};

use super::Config;
use crate::text_file;

const PREFIX: &str = "HPC_PORTAL__";

pub fn from_file(path: &Path) -> Result<Config> {
    read(path, |_| true)
}

/// The other sections may name secrets that the signer cannot read.
pub fn for_signer(path: &Path) -> Result<Config> {
    read(path, |section| matches!(section, "signer" | "clusters"))
}

fn read(path: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Config> {
    let bytes = std::fs::read(path)
        .with_context(|| format!("cannot read {}; `hpc-portal init` writes one", path.display()))?;
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| name.to_ascii_lowercase().split("__").nth(1).is_some_and(&is_wanted));
    let dir = std::path::absolute(path)?.with_file_name("");
    text_file::toml(&bytes)
        .map(|table| table.into_iter().filter(|(section, _)| is_wanted(section)).collect())
        .and_then(|table| from_table(table, variables, &dir))
        .with_context(|| path.display().to_string())
}

pub fn from_table(
    mut table: Table,
    environment: impl IntoIterator<Item = (String, String)>,
    dir: &Path,
) -> Result<Config> {
    let mut overrides: BTreeMap<String, (String, String)> = BTreeMap::new();
    for (name, text) in environment {
        if let Some(key) = name.strip_prefix(PREFIX) {
            let key = key.to_ascii_lowercase().replace("__", ".");
            set(&mut table, &key, Value::String(text.clone())).with_context(|| name.clone())?;
            overrides.insert(key.replace('-', "_"), (name, text));
        }
    }
    // A variable is text unless its setting refuses text: a secret may well look like a number.
    let mut retyped: Vec<String> = Vec::new();
    loop {
        let error = match serde_path_to_error::deserialize::<_, Config>(table.clone()) {
            Ok(mut config) => return config.settle(dir).map(|()| config),
            Err(error) => error,
        };
        let key = error.path().to_string();
        let why = error.inner().message().to_owned();
        let Some((name, text)) = overrides.get(&key.replace('-', "_")) else {
            bail!("{key}: {why}")
        };
        match text.parse::<Value>() {
            Ok(value) if !retyped.contains(&key) => set(&mut table, &key, value)?,
            _ => bail!("{key} (set by {name}): {why}"),
        }
        retyped.push(key);
    }
}

fn set(table: &mut Table, key: &str, value: Value) -> Result<()> {
    let Some((section, rest)) = key.split_once('.') else {
        table.insert(key.to_owned(), value);
        return Ok(());
    };
    // A variable's name cannot hold the hyphen of a system such as piz-daint.
    let known = table.keys().find(|known| known.replace('-', "_") == section).cloned();
    let inner = table
        .entry(known.unwrap_or_else(|| section.to_owned()))
        .or_insert_with(|| Table::new().into());
    set(inner.as_table_mut().ok_or_else(|| anyhow!("{section} is not a section"))?, rest, value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::TEMPLATE;

    const OIDC: &str =
        "[auth.oidc]\nissuer = 'https://id.example.org'\nclient_id = 'p'\nusername_claim = 'u'\n";
    const CLUSTER: &str =
        "[clusters.piz-daint]\nurl = 'unix:/s'\njwt_key_file = 'k'\npoll_user = 'p'\nhome = '/h'\n";

    fn load(text: &str, environment: &[(&str, &str)], dir: &Path) -> Result<Config> {
        let environment = environment
            .iter()
            .map(|(name, value)| (format!("{PREFIX}{name}"), (*value).to_owned()));
        from_table(text_file::toml(text.as_bytes())?, environment, dir)
    }

    fn refusal(text: &str, environment: &[(&str, &str)]) -> String {
        format!("{:#}", load(text, environment, Path::new("/nowhere")).unwrap_err())
    }

    #[test]
    fn a_wrong_or_unknown_key_is_named() {
        for (text, start) in [
            ("[server]\nlisen = 'x'", "server.lisen: unknown field"),
            ("[sever]", "sever: unknown field"),
            ("[server]\nlisten = 'here'", "server.listen: invalid socket address"),
            ("[server]\nlisten = '0.0.0.0:80'", "server.public_url: needed"),
            ("[limits]\nscript_bytes = 0", "limits.script_bytes: invalid value"),
            ("[site]\naccent = 'red;}'", "site.accent: write a colour"),
            ("[database]\nurl = 'mysql://x'", "database.url: must start with"),
            ("[database]\nurl_file = 'gone'", "database.url_file: cannot read /nowhere/gone"),
            ("[clusters.a]\nurl = 'http://a'", "clusters.a: missing field `jwt_key_file`"),
            (
                &format!("{CLUSTER}sftp_command = ['sftp-server']"),
                "clusters.piz-daint.sftp_command: an argument",
            ),
            (&OIDC.replace("https", "http"), "auth.oidc.issuer: must start with https"),
        ] {
            assert!(refusal(text, &[]).starts_with(start), "{}", refusal(text, &[]));
        }
        assert!(
            refusal("", &[("SERVER__PORT", "1")])
                .starts_with("server.port (set by HPC_PORTAL__SERVER__PORT): unknown")
        );
        assert!(
            refusal("", &[("AUTH__LOGIN_HOURS", "soon")]).starts_with("auth.login_hours (set by")
        );
    }

    #[test]
    fn variables_take_the_type_of_their_setting() {
        let environment = [
            ("AUTH__OIDC__CLIENT_SECRET", "12345"),
            ("AUTH__OIDC__ADMIN_GROUPS", "['a', 'b']"),
            ("CLUSTERS__PIZ_DAINT__POLL_SECONDS", "9"),
        ];
        let config =
            load(&format!("{OIDC}{CLUSTER}"), &environment, Path::new("/etc/portal")).unwrap();
        assert!(!format!("{config:?}").contains("12345"));
        let oidc = config.auth.oidc.unwrap();
        assert_eq!((oidc.client_secret.unwrap().expose(), oidc.admin_groups.len()), ("12345", 2));
        assert_eq!(config.clusters["piz-daint"].poll_seconds.get(), 9);
        assert_eq!(config.clusters["piz-daint"].jwt_key_file, Path::new("/etc/portal/k"));
    }

    #[test]
    fn a_secret_is_never_quoted_in_an_error() {
        for line in ["client_secret = 4711", "client_secret = \"4711", "client_secret = x4711"] {
            assert!(!refusal(&format!("{OIDC}{line}"), &[]).contains("4711"), "{line}");
        }
    }

    #[test]
    fn every_key_of_the_template_is_a_setting_and_shows_its_default() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("logo.svg"), "<svg/>").unwrap();
        std::fs::write(dir.path().join("oidc-secret"), "s3cret\r\n").unwrap();
        std::fs::write(dir.path().join("metrics-token"), "0123456789abcdef").unwrap();
        // That one and the ssh section exclude each other.
        let uncommented: Vec<&str> = TEMPLATE
            .lines()
            .filter(|line| !line.starts_with("#sftp_command"))
            .map(|line| {
                line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line)
            })
            .collect();
        let full = load(&uncommented.join("\n"), &[], dir.path()).unwrap();
        let default = Config::default();
        assert_eq!(format!("{:?}", full.limits), format!("{:?}", default.limits));
        assert_eq!(
            (full.auth.login_hours, &full.site.accent),
            (default.auth.login_hours, &default.site.accent)
        );
        assert_eq!(full.auth.oidc.unwrap().client_secret.unwrap().expose(), "s3cret");
        assert_eq!(full.clusters.len(), 1);
        assert_eq!(format!("{:?}", full.retention), format!("{:?}", default.retention));
        assert_eq!(full.server.trusted_proxies, default.server.trusted_proxies);
    }
}
