//! Reading a site of MkDocs, Sphinx or Jekyll. The `doc-sites` crate converts it.

use anyhow::{Context, Result, anyhow};
use hpc_portal_api_types::{docs::Source, visibility::Visibility};
use hpc_portal_base::config::Config;
use hpc_portal_doc_sites::{Attachment, Folder, Generator, Options, Page};
use serde_json::{Value, json};

use super::{Request, bundle::Bundle, incoming::IncomingUpload};
use crate::content::records::Kind;

pub(super) fn read(
    generator: &Generator,
    folder: &Folder,
    request: Request,
    config: &Config,
) -> Result<Bundle> {
    let section = request.section.unwrap_or_default().trim_matches('/').to_owned();
    if !section.is_empty() {
        Kind::Doc.check_slug(&section).map_err(|reason| anyhow!("the section: {reason}"))?;
    }

    let options = Options {
        section,
        pandoc: "pandoc".into(),
        max_page_bytes: config.limits.page_bytes.get() as usize,
        may_fill_templates: !request.is_by_editor,
        fetch_picture: request.fetch_picture,
    };
    let site = generator.convert(folder, &options)?;

    let mut bundle = Bundle::default();
    bundle.is_foreign = true;
    bundle.synced_section = request.syncs.then(|| options.front_page().to_owned());

    for page in &site.pages {
        let (kind, record) = record_of(page, options.front_page());
        let item = bundle
            .add(kind, &page.slug, &record, request.publishes, config)
            .with_context(|| page.file.clone())?;
        item.notes = page.notes.iter().map(ToString::to_string).collect();
    }

    for Attachment { name, bytes } in site.attachments {
        bundle.add_upload(IncomingUpload {
            name,
            readers: Visibility::Staff,
            bytes,
            may_replace: false,
        })?;
    }

    bundle.notes.extend(site.notes.iter().map(ToString::to_string));
    Ok(bundle)
}

fn record_of(page: &Page, front_page: &str) -> (Kind, Value) {
    let source = Source {
        section: Some(front_page.to_owned()),
        edit_url: page.edit_url.clone(),
        old_addresses: page.old_addresses.clone(),
    };

    let mut record = json!({ "title": page.title, "summary": page.summary, "body": page.body, "source": source });
    if let Some(visibility) = &page.visibility {
        record["visibility"] = json!(visibility);
    }

    if let Some(date) = &page.date {
        record["date"] = json!(date);
        return (Kind::News, record);
    }

    record["order"] = json!(page.order);
    record["menu"] = json!(page.menu);
    (Kind::Doc, record)
}
