//! Styles, scripts, libraries and the islands, embedded in the executable; and the centre's accent
//! and logo.

use std::{
    collections::BTreeMap,
    fmt, fs, io, path,
    sync::{LazyLock, OnceLock},
};

use askama::filters::HtmlSafe;
use axum::{
    Router,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_base::{media_types::media_type, secret};
use include_dir::{Dir, include_dir};

use super::{Icon, encoded::Encoded, icons};
use crate::app::App;

static EMBEDDED: Dir<'_> = include_dir!("$OUT_DIR/static");
static LIBRARIES: Dir<'_> = include_dir!("$OUT_DIR/libraries");
const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../static");

const ISLANDS_JS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/islands.js"));
const ISLANDS_WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/islands_bg.wasm"));
const ISLANDS_BROTLI: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/islands_bg.wasm.br"));

/// The content security policy of uploads. A drawing program's SVG needs its inline styles, but
/// must never run as a page.
pub const SANDBOX: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'";

const CACHE_FOR_EVER: &str = "public, max-age=31536000, immutable";
const CACHE_BRIEFLY: &str = "public, max-age=600";

/// The files in one folder of `static`, by name.
fn static_files(name: &str) -> BTreeMap<String, &'static [u8]> {
    // A debug build takes them from its checkout, so that an edit needs no compile.
    if hpc_portal_base::IS_DEBUG_BUILD
        && let Ok(files) = read_folder(&path::Path::new(CHECKOUT).join(name))
    {
        return files;
    }

    let embedded = if name.is_empty() { Some(&EMBEDDED) } else { EMBEDDED.get_dir(name) };
    let files = embedded.into_iter().flat_map(Dir::files);
    files.map(|file| (file_name(file.path()), file.contents())).collect()
}

fn read_folder(folder: &path::Path) -> io::Result<BTreeMap<String, &'static [u8]>> {
    let mut files: BTreeMap<String, &[u8]> = BTreeMap::new();

    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_file() {
            files.insert(file_name(&path), fs::read(&path)?.leak());
        }
    }
    Ok(files)
}

fn file_name(file: &path::Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The sheets in `static/styles/`, joined in the order of their names.
static STYLES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let sheets: Vec<&[u8]> = static_files("styles").into_values().collect();
    sheets.concat()
});

/// Every file that is served under `/assets/`, by name.
static FILES: LazyLock<BTreeMap<String, &[u8]>> = LazyLock::new(|| {
    let mut files = static_files("");
    files.extend(LIBRARIES.files().map(|file| (file_name(file.path()), file.contents())));
    files.insert("portal.css".to_owned(), &STYLES);
    files.insert("icons.svg".to_owned(), icons::sprite().leak().as_bytes());
    files.insert("islands.js".to_owned(), ISLANDS_JS);
    files.insert("islands.wasm".to_owned(), ISLANDS_WASM);
    files
});

/// One hash for all files, so that they can name each other by relative addresses.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hashes = String::new();

    for (name, bytes) in FILES.iter() {
        // The packed islands stand for the plain ones, whose pages then stay on disk.
        let bytes = if name == "islands.wasm" { ISLANDS_BROTLI } else { bytes };
        hashes += &secret::hash(bytes);
    }
    secret::hash(hashes)[..10].to_owned()
});

/// The compressed forms of `FILES`. Each is made when it is first asked for.
static ENCODED: LazyLock<BTreeMap<&str, OnceLock<Encoded>>> =
    LazyLock::new(|| FILES.keys().map(|name| (name.as_str(), OnceLock::new())).collect());

pub fn url(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

impl fmt::Display for Icon {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let version = VERSION.as_str();
        write!(
            formatter,
            r#"<svg class="glyph" aria-hidden="true"><use href="/assets/{version}/icons.svg#{self:?}"/></svg>"#
        )
    }
}

impl HtmlSafe for Icon {}

pub fn has_islands() -> bool {
    !ISLANDS_WASM.is_empty()
}

pub fn has_libraries() -> bool {
    !LIBRARIES.entries().is_empty()
}

pub fn router() -> Router<App> {
    Router::new()
        .route("/assets/{version}/{name}", get(file))
        .route("/site/accent.css", get(accent))
        .route("/site/logo", get(logo))
}

fn find_encoded(name: &str) -> Option<&'static Encoded> {
    let plain = FILES.get(name)?;
    let encode = || {
        let brotli = (name == "islands.wasm").then_some(Bytes::from_static(ISLANDS_BROTLI));
        Encoded::new(Bytes::from_static(plain), brotli)
    };

    Some(ENCODED.get(name)?.get_or_init(encode))
}

async fn file(Path((version, name)): Path<(String, String)>, request: HeaderMap) -> Response {
    if version != *VERSION {
        return StatusCode::NOT_FOUND.into_response();
    }
    let Some(content_type) = media_type(name.as_ref()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let Some(encoded) = find_encoded(&name) else {
        return StatusCode::NOT_FOUND.into_response();
    };

    let headers = HeaderMap::from_iter([
        (header::CONTENT_TYPE, HeaderValue::from_static(content_type)),
        (header::CACHE_CONTROL, HeaderValue::from_static(CACHE_FOR_EVER)),
    ]);
    encoded.answer(&request, headers)
}

async fn accent(State(app): State<App>) -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, "text/css"), (header::CACHE_CONTROL, CACHE_BRIEFLY)];
    let style = format!(":root {{ --brand: {}; }}\n", app.config.site.accent);
    (headers, style)
}

async fn logo(State(app): State<App>) -> Response {
    let Some(logo) = &app.config.site.logo else {
        return StatusCode::NOT_FOUND.into_response();
    };

    let headers = [
        (header::CONTENT_TYPE, logo.media_type),
        (header::CACHE_CONTROL, CACHE_BRIEFLY),
        (header::CONTENT_SECURITY_POLICY, SANDBOX),
    ];
    (headers, logo.bytes.clone()).into_response()
}
