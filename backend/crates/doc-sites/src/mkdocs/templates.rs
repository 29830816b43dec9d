//! Filling in the Jinja of the macros plugin: variables, conditions, loops and includes.
//!
//! The engine is not Python, and reaches nothing but the folder. A call of a macro gives nothing.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Result, ensure};
use hpc_portal_markup::pattern;
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value,
    syntax::SyntaxConfig,
    value::{Rest, Serde},
};
use serde_json::json;

use super::{settings::Settings, variables};
use crate::{
    Folder, Note, Options,
    draft::{Draft, Notes, quoted},
    folder, yaml,
};

/// How many steps the engine may take for one page.
const FUEL: u64 = 1_000_000;
const MAX_NESTING: usize = 100;
/// A character for private use, which stands for a `#` that the engine must not see.
const HIDDEN_HASH: char = '\u{e023}';

pub(super) struct Templates {
    engine: Environment<'static>,
    variables: BTreeMap<String, Value>,
    /// Whether a page is filled in unless its header says otherwise.
    is_default: bool,
    max_bytes: usize,
    /// Whether the present page has printed something that has no value.
    has_gap: Arc<AtomicBool>,
}

impl Templates {
    /// `None` for a site that does not use the plugin.
    pub fn for_site(
        folder: &Folder,
        settings: &Settings,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Self>> {
        if !settings.plugins.contains_key("macros") {
            return Ok(None);
        }
        ensure!(
            options.may_fill_templates,
            "{}: only an admin may import a site with the macros plugin",
            settings.file
        );

        let has_gap = Arc::new(AtomicBool::new(false));
        Ok(Some(Self {
            engine: engine(folder.clone(), settings, has_gap.clone())?,
            variables: variables::read(folder, settings, notes)?,
            is_default: *settings.plugin_option("macros", "render_by_default") != false,
            max_bytes: options.max_page_bytes * 2,
            has_gap,
        }))
    }

    /// Fills in a page. One that cannot be filled in stays as it is.
    pub fn fill(&self, draft: &mut Draft, header: &serde_json::Value) {
        let is_wanted = header["render_macros"].as_bool().unwrap_or(self.is_default);
        if !is_wanted || header["ignore_macros"] == true {
            return;
        }

        let page = json!({ "title": draft.page.title, "meta": header, "url": draft.old_path });
        let mut context = self.variables.clone();
        context.extend(variables::keys_of(header));
        context.insert("page".to_owned(), Value::from(Serde(&page)));

        // `{#id}` and `${#list}` would open a comment that never ends.
        let anchor = pattern!(r"\{#([A-Za-z0-9_:.@\[\]-]+ *\})");
        let text = anchor.replace_all(&draft.page.body, format!("{{{HIDDEN_HASH}$1")).into_owned();
        self.silence_macros(&text, &mut context, &mut draft.notes);

        self.has_gap.store(false, Ordering::Relaxed);
        match self.render(&text, context) {
            Ok(filled) => {
                if self.has_gap.load(Ordering::Relaxed) {
                    draft.notes.add(
                        "{{",
                        "A name in double braces has no value, here or below, and gives no text.",
                    );
                }
                draft.page.body = filled;
            }
            Err(error) => {
                let own_line = error.line().filter(|_| error.name() == Some("page"));
                let clue =
                    own_line.and_then(|line| draft.page.body.lines().nth(line.saturating_sub(1)));
                let reason = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
                draft.notes.add(
                    clue.unwrap_or("{%"),
                    format!("The page's Jinja is not filled in: {reason}."),
                );
            }
        }
    }

    /// Makes each function that the page calls, and that only the site's Python has, give nothing.
    fn silence_macros(&self, body: &str, context: &mut BTreeMap<String, Value>, notes: &mut Notes) {
        let Ok(template) = self.engine.template_from_str(body) else { return };

        for name in template.undeclared_variables(false) {
            let call = format!("{name}(");
            let is_known = context.contains_key(&name)
                || self.engine.globals().any(|(known, _)| known == name);

            if !is_known && body.contains(&call) {
                notes.add(
                    &call,
                    format!("The macro {} is not run, so its text is missing.", quoted(&name)),
                );
                context.insert(name, Value::from_function(|_: Rest<Value>| String::new()));
            }
        }
    }

    fn render(&self, text: &str, context: BTreeMap<String, Value>) -> Result<String, Error> {
        let mut output = Bounded { bytes: Vec::new(), max_bytes: self.max_bytes };

        let template = self.engine.template_from_named_str("page", text)?;
        template.render_captured_to(Value::from_pairs(context), &mut output)?;
        Ok(String::from_utf8_lossy(&output.bytes).replace(HIDDEN_HASH, "#"))
    }
}

fn engine(
    folder: Folder,
    settings: &Settings,
    has_gap: Arc<AtomicBool>,
) -> Result<Environment<'static>> {
    let stated_dir = yaml::scalar(settings.plugin_option("macros", "include_dir"));
    let dir = stated_dir.and_then(|dir| folder::resolve("", settings.dir(), &dir));
    let dir = dir.unwrap_or_else(|| settings.docs_dir.clone());

    let mut engine = Environment::new();
    engine.set_syntax(syntax(settings)?);
    engine.set_fuel(Some(FUEL));
    engine.set_recursion_limit(MAX_NESTING);
    engine.set_undefined_behavior(UndefinedBehavior::Chainable);
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    engine.set_unknown_method_callback(python_method);

    // In Jinja, what an included file sets stays within it.
    let (opening, closing) = engine.syntax().block_delimiters();
    let [start, end] = ["with", "endwith"].map(|tag| format!("{opening} {tag} {closing}"));

    engine.set_loader(move |name| {
        let text = folder::resolve(&dir, &dir, name).and_then(|file| folder.text(&file).ok());
        Ok(text.map(|text| format!("{start}{}{end}", text.strip_suffix('\n').unwrap_or(&text))))
    });
    engine.set_formatter(move |output, state, value| {
        has_gap.fetch_or(value.is_undefined(), Ordering::Relaxed);
        minijinja::escape_formatter(output, state, value)
    });
    Ok(engine)
}

/// A site may have chosen other brackets, because its code holds Jinja's own.
fn syntax(settings: &Settings) -> Result<SyntaxConfig> {
    let bracket = |name: &str, usual: &str| {
        let stated = settings.plugin_option("macros", &format!("j2_{name}_string"));
        yaml::scalar(stated).unwrap_or_else(|| usual.to_owned())
    };

    let syntax = SyntaxConfig::builder()
        .block_delimiters(bracket("block_start", "{%"), bracket("block_end", "%}"))
        .variable_delimiters(bracket("variable_start", "{{"), bracket("variable_end", "}}"))
        .comment_delimiters(bracket("comment_start", "{#"), bracket("comment_end", "#}"))
        .build()?;
    Ok(syntax)
}

/// The methods of Python's texts and tables that templates use most.
fn python_method(
    state: &mut State,
    value: &Value,
    name: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    let own_and_given = || [std::slice::from_ref(value), arguments].concat();

    match (name, arguments) {
        ("keys", []) => Ok(value.try_iter()?.collect()),
        ("values", []) => value.try_iter()?.map(|key| value.get_item(&key)).collect(),
        ("get", [key, rest @ ..]) => {
            let item = Some(value.get_item(key)?).filter(|item| !item.is_undefined());
            Ok(item.or(rest.first().cloned()).unwrap_or_default())
        }
        ("strip", _) => state.apply_filter("trim", &own_and_given()),
        ("items" | "lower" | "upper" | "title" | "replace" | "split", _) => {
            state.apply_filter(name, &own_and_given())
        }
        ("format", [share]) if value.as_str() == Some("{:.0%}") => {
            Ok(format!("{:.0}%", f64::try_from(share.clone())? * 100.0).into())
        }
        _ => Err(Error::from(ErrorKind::UnknownMethod)),
    }
}

struct Bounded {
    bytes: Vec<u8>,
    max_bytes: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.max_bytes {
            return Err(io::Error::other("the page is too large"));
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
