//! The API tokens that the demo hands to scripts.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use hpc_portal_api_types::people::Person;

use crate::{
    app::App,
    failure::Failure,
    identity::tokens::{self, Scopes, new::NewToken},
    people::sign_in::demo::ACCOUNTS,
};

const TOKEN_NAME: &str = "demo.json";

/// Makes a token for each account in place of the last start's, and returns them by account.
pub async fn replace_all(app: &App) -> Result<BTreeMap<&'static str, String>> {
    let mut secrets = BTreeMap::new();

    for account in &ACCOUNTS {
        let person = account.person(&app.db).await?;
        revoke_old(app, &person).await?;

        let secret = create(app, &person).await.map_err(|error| anyhow!(error.message))?;
        secrets.insert(account.name, secret);
    }
    Ok(secrets)
}

async fn revoke_old(app: &App, person: &Person) -> Result<()> {
    for token in tokens::store::list(&app.db, person).await? {
        if token.name == TOKEN_NAME {
            tokens::store::revoke(&app.db, person, &token).await?;
        }
    }
    Ok(())
}

async fn create(app: &App, person: &Person) -> Result<String, Failure> {
    let new = NewToken::new(&app.config.auth, TOKEN_NAME, 30)?;
    tokens::store::create(&app.db, person, &new, &Scopes::all()).await
}
