//! Links and pictures, from what stands between their brackets.

use hpc_portal_base::slugs::slug_of;

use super::{dialect::Dialect, escaping::escape, page::Page};
use crate::{content::media, publishing::import_export::files::page_slug};

/// Converts what stands between `[[` and `]]`.
pub(super) fn convert_link(page: &mut Page, dialect: Dialect, inner: &str) -> String {
    let (target, label) = inner.split_once('|').unwrap_or((inner, inner));
    let target = target.trim();
    let label = escape(label.trim());

    let namespace = target.split_once(':').map(|(namespace, _)| namespace.to_ascii_lowercase());
    match (namespace.as_deref(), dialect) {
        (Some("http" | "https" | "ftp" | "mailto"), _) => return format!("[{label}](<{target}>)"),
        (Some("file" | "image"), Dialect::MediaWiki) => return convert_picture(page, inner),
        (Some("category"), Dialect::MediaWiki) => {
            page.note(format!("{target} is not kept."));
            return String::new();
        }
        _ => {}
    }

    if target.contains('>') {
        page.note(format!("The link to another wiki, {target}, stays as text."));
        return label;
    }
    format!("[{label}]({})", address_on_site(target))
}

/// The address that a wiki's page, or a heading on it, has among the docs.
fn address_on_site(target: &str) -> String {
    let (name, heading) = target.split_once('#').unwrap_or((target, ""));
    let slug = page_slug(&name.replace(':', "/"));
    let anchor = slug_of(heading);

    let mut address = String::new();
    if !slug.is_empty() {
        address += &format!("/docs/{slug}");
    }
    if !anchor.is_empty() {
        address += &format!("#{anchor}");
    }
    address
}

/// Converts a picture such as `File:Rack.png|thumb|The rack` or `:img:rack.png?200|The rack`.
pub(super) fn convert_picture(page: &mut Page, inner: &str) -> String {
    let source = inner.split(['|', '?']).next().unwrap_or_default();
    let file = source.rsplit(':').next().unwrap_or_default().trim();
    let caption = inner.rsplit_once('|').map_or(file, |(_, caption)| caption.trim());

    let name = media::name_of(file).unwrap_or_default();
    page.note(format!("The picture {file} is not copied. Upload it as {name}."));

    format!("![{}](/media/{name})", escape(caption))
}
