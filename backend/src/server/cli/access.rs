//! The commands that print a sign-in link or a token.

use anyhow::{Result, anyhow};
use hpc_portal_api_types::people::Role;
use hpc_portal_shared::names::UserName;

use super::arguments::ConfigFile;
use crate::{
    audit::Actor,
    identity::{feeds, tokens::publishing},
    people::sign_in::links,
};

pub async fn login_link(settings: &ConfigFile, user: &UserName, role: Option<Role>) -> Result<()> {
    let (config, db) = settings.open().await?;
    let (person, path) = links::create(&db, user, role).await?;

    eprintln!(
        "This link signs in {} ({}). It works once, for {} minutes.",
        person.name,
        person.role,
        links::MINUTES
    );
    println!("{}", config.url(&path));
    Ok(())
}

pub async fn feed_token(settings: &ConfigFile, request: feeds::Request) -> Result<()> {
    let (config, db) = settings.open().await?;
    let token = request
        .grant(&db, Actor::Command("feed-token"), &config.limits)
        .await
        .map_err(|error| anyhow!(error.message))?;

    println!("{token}");
    Ok(())
}

pub async fn publishing_token(
    settings: &ConfigFile,
    arguments: publishing::Arguments,
) -> Result<()> {
    let (config, db) = settings.open().await?;
    let token =
        arguments.create(&db, &config.auth).await.map_err(|error| anyhow!(error.message))?;

    println!("{token}");
    Ok(())
}
