//! Fetching the pictures that a site shows from other hosts. Only the command does this, when it is
//! asked to: a server must not call the addresses that an upload names.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hpc_portal_base::config::Limits;
use hpc_portal_doc_sites::FetchPicture;
use reqwest::{Client, header::CONTENT_TYPE};
use tokio::runtime::Handle;

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// The function that it gives blocks, so it must be called apart from the async threads.
pub fn fetcher(limits: &Limits) -> Result<FetchPicture> {
    let client = Client::builder().timeout(TIME_LIMIT).user_agent("hpc-portal").build()?;
    let max_bytes = limits.import_bytes.get() as usize;
    let runtime = Handle::current();

    Ok(Box::new(move |url| runtime.block_on(fetch(&client, url, max_bytes))))
}

async fn fetch(client: &Client, url: &str, max_bytes: usize) -> Result<(Vec<u8>, &'static str)> {
    let url = if url.starts_with("//") { format!("https:{url}") } else { url.to_owned() };
    let mut response = client.get(url).send().await.ok().context("its host cannot be reached")?;
    ensure!(response.status().is_success(), "its host answers {}", response.status());

    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let extension = match media_type.unwrap_or_default().split(';').next() {
        Some("image/png") => "png",
        Some("image/jpeg") => "jpg",
        Some("image/gif") => "gif",
        Some("image/webp") => "webp",
        Some("image/svg+xml") => "svg",
        _ => bail!("its host sends no picture"),
    };

    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.ok().context("its host broke off")? {
        bytes.extend(chunk);
        ensure!(bytes.len() <= max_bytes, "it is larger than limits.import_bytes");
    }
    Ok((bytes, extension))
}
