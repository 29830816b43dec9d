//! The parsers written here, for `scripts/fuzz`. None may panic, hang or take much memory, and some
//! have a property of their own.

use std::sync::LazyLock;

use hpc_portal_api_types::job_templates::JobTemplate;
use hpc_portal_base::{config::Config, text_file};
use hpc_portal_cluster::sftp::{names, protocol::Reply};
use hpc_portal_doc_sites::Folder;
use hpc_portal_formats::failure;
use hpc_portal_shared::{
    gres, hostlist, job, names::SystemName, sbatch, submission::Field, terminal, units,
};
use jiff::tz::TimeZone;
use serde_json::json;

use crate::{
    content::{Published, html_tree, markdown},
    jobs::composer,
    publishing::{
        import_export,
        import_export::{Files, html},
    },
    storage::purge,
    web::Fields,
};

static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);

type Parser = fn(&str);

/// `scripts/fuzz` reads the names from the lines of this list.
const PARSERS: [(&str, Parser); 16] = [
    ("sbatch", batch_script),
    ("values", slurm_values),
    ("hostlist", host_list),
    ("composer", composer_form),
    ("html", imported_html),
    ("tools", |text| drop(hpc_portal_formats::parse(text))),
    ("wiki", |text| import("page.txt", text, None)),
    ("blog", blog_posts),
    ("record", |text| import("system.toml", text, None)),
    ("modules", |text| import("modules", text, Some("castor"))),
    ("log", job_log),
    ("template", job_template),
    ("purge", purge_list),
    ("sftp", sftp_reply),
    ("markdown", markdown_page),
    ("mkdocs", site_of_mkdocs),
];

fn batch_script(text: &str) {
    sbatch::read(&sbatch::edit::mended(text));
    sbatch::read(&sbatch::edit::set(text, 0, "time", "5"));
    sbatch::command_line(text);
}

fn slurm_values(text: &str) {
    gres::total(&gres::gpus(text));
    terminal::html(text);

    let _ = gres::tres_total(text);
    let _ = units::seconds(text);
    let _ = units::mebibytes(text);
    let _ = text.parse::<job::JobId>();
    let _ = job::array::Tasks::parse(text).map(|tasks| (tasks.count(), tasks.bounds()));
}

fn blog_posts(text: &str) {
    import("posts.json", text, None);
    import("page.md", text, None);
}

fn job_log(text: &str) {
    let _ = failure::read(text);
    let _ = failure::passed_over(text);
}

/// The first line is the value of the template's parameter, and the rest is its script.
fn job_template(text: &str) {
    let (value, script) = text.split_once('\n').unwrap_or_default();
    let record = json!({ "title": "t", "script": script, "parameters": [{ "name": "a" }] });
    let template: JobTemplate = serde_json::from_value(record).expect("a template");

    template.validate().ok();
    template.fill(&[("a".to_owned(), value.to_owned())].into()).ok();
}

fn purge_list(text: &str) {
    let tier = json!({ "mount": "/scratch", "path": "/scratch/{user}" });
    let tier = serde_json::from_value(tier).expect("a tier");

    purge::feed::read(&tier, &names::bytes(text), &Default::default(), &TimeZone::UTC).ok();
}

fn sftp_reply(text: &str) {
    let bytes = text.chars().map(|character| character as u8).collect();
    Reply::new(bytes).names().ok();
}

/// The text is a site's settings, and then a page of a site that has every extension.
fn site_of_mkdocs(text: &str) {
    let extensions =
        "markdown_extensions: [abbr, pymdownx.arithmatex, pymdownx.caret, pymdownx.magiclink]";

    for (settings, page) in [(text, "Text"), (extensions, text)] {
        let files = [("mkdocs.yml", settings), ("docs/index.md", page)];
        let folder =
            Folder::in_memory(files.map(|(path, text)| (path.to_owned(), text.into())).into());

        let request = import_export::Request { is_by_editor: true, ..Default::default() };
        import_export::read_request(folder, request, &CONFIG).ok();
    }
}

/// No Markdown becomes a script.
fn markdown_page(text: &str) {
    let html = Published::default().html(text, markdown::RenderContext::PAGE, None);
    assert!(!html.contains("<script"), "{html}");
}

/// A hostlist's count is that of its names, none is long, and their short form gives them back.
fn host_list(text: &str) {
    let Ok(names) = hostlist::expand(text, 1000) else { return };

    assert_eq!(hostlist::count(text), Ok(names.len() as u64));
    assert!(names.iter().all(|name| name.len() <= 64), "{names:?}");
    assert_eq!(hostlist::expand(&hostlist::compress(&names), 1000), Ok(names));
}

/// Fields add little to a script, change nothing unless they were changed, and read as they were set.
fn composer_form(text: &str) {
    let mut fields: Fields = url::form_urlencoded::parse(text.as_bytes()).into_owned().collect();
    let script = composer::draft_of(&fields).script;
    assert!(script.len() <= text.len() * 16 + 1024, "{script}");

    let reading = sbatch::read(&script);
    fields.insert("script".to_owned(), script.clone());
    for field in Field::ALL {
        let shown = field.value(reading.first());
        fields.insert(format!("was-{}", field.id()), shown.clone());
        fields.insert(field.id().to_owned(), shown);
    }
    assert_eq!(composer::draft_of(&fields).script, script.replace("\r\n", "\n"));

    if !reading.has_errors() {
        fields.insert(Field::Name.id().to_owned(), "a new name".to_owned());
        let renamed = sbatch::read(&composer::draft_of(&fields).script);
        assert_eq!(renamed.first().job_name(), "a new name", "{}", renamed.script);
    }
}

/// What is imported keeps the words before the HTML, and can run nothing once it is a page.
fn imported_html(text: &str) {
    let Ok(markdown) = html::to_markdown(&format!("<p>Opening</p>{text}")) else {
        return;
    };
    assert!(markdown.starts_with("Opening"), "{markdown}");

    let html = Published::default().html(&markdown, markdown::RenderContext::PAGE, None);
    let Ok(page) = html_tree::parse(&html) else { return };
    let active = page.select("script, style, iframe, form, [onerror], [href^='javascript:']");
    assert!(!active.exists(), "{html}");
}

fn import(name: &str, text: &str, system: Option<&str>) {
    let files = Files::from([(name.to_owned(), text.into())]);
    let system = system.map(SystemName::new);
    import_export::read(&files, system.as_ref(), &CONFIG).ok();
}

fn run(parser: Parser, bytes: &[u8]) {
    assert_eq!(names::bytes(&names::text(bytes)), bytes);
    text_file::decode(bytes).ok();
    parser(&String::from_utf8_lossy(bytes));
}

/// Runs the parser that the environment variable `PARSER` names.
pub fn run_chosen(bytes: &[u8]) {
    static CHOSEN: LazyLock<Parser> = LazyLock::new(|| {
        let name = std::env::var("PARSER").unwrap_or_default();
        let (_, parser) =
            PARSERS.iter().find(|(known, _)| *known == name).expect("PARSER names a parser");
        *parser
    });

    run(*CHOSEN, bytes);
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// An input that once made a parser fail belongs among the seeds.
    #[test]
    fn every_parser_survives_every_seed() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds");
        let seeds: Vec<_> = fs::read_dir(folder).unwrap().collect();
        assert!(!seeds.is_empty());

        for seed in seeds {
            let bytes = fs::read(seed.unwrap().path()).unwrap();
            for (_, parser) in PARSERS {
                run(parser, &bytes);
            }
        }
    }
}
