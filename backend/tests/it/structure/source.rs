//! Reads the paths and words that Rust files use. It works on tokens, so it sees into macros
//! and passes over comments and texts.

use std::{collections::BTreeSet, env, fs, path::PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::support::rust_files;

pub struct Source {
    /// The file's path below `backend/src`.
    pub path: String,
    /// The file's module, such as `["jobs", "submit"]`.
    pub module: Vec<String>,
    /// Each name in the file, and each pair such as `sqlx::query`.
    pub words: BTreeSet<String>,
    /// The paths that start with `crate` or `super`, spelt from the crate's root.
    outward: Vec<Vec<String>>,
    /// The other paths after `use`, such as `find::Found`.
    inward: Vec<Vec<String>>,
}

pub struct Import {
    pub file: String,
    pub from: Vec<String>,
    pub to: Vec<String>,
}

pub fn backend() -> PathBuf {
    env::var_os("CARGO_MANIFEST_DIR").map_or(env!("CARGO_MANIFEST_DIR").into(), PathBuf::from)
}

pub fn all() -> Vec<Source> {
    let root = backend().join("src");
    let mut sources = Vec::new();

    for file in rust_files(&root) {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        sources.push(Source::parse(path, &fs::read_to_string(&file).unwrap()));
    }
    assert!(sources.len() > 100, "{} is not the source", root.display());
    sources
}

pub fn imports(sources: &[Source]) -> Vec<Import> {
    let mut imports = Vec::new();

    for source in sources {
        for path in source.outward.iter().filter(|path| !path.is_empty()) {
            let to = behind_reexport(sources, path);
            imports.push(Import { file: source.path.clone(), from: source.module.clone(), to });
        }
    }
    imports
}

/// Turns `jobs::Found` into `jobs::find::Found`, if `jobs` has that name from `find`.
fn behind_reexport(sources: &[Source], path: &[String]) -> Vec<String> {
    let holders = sources.iter().filter(|source| path.starts_with(&source.module));
    let Some(holder) = holders.max_by_key(|source| source.module.len()) else {
        return path.to_vec();
    };

    let name = path.get(holder.module.len());
    match holder.inward.iter().find(|inward| inward.last() == name) {
        Some(inward) => [&holder.module[..], inward].concat(),
        None => path.to_vec(),
    }
}

impl Source {
    pub fn parse(path: &str, text: &str) -> Self {
        let parts = path.trim_end_matches(".rs").split('/');
        let parts = parts.filter(|part| !["mod", "lib", "main"].contains(part));
        let module: Vec<String> = parts.map(str::to_owned).collect();

        let mut source = Self {
            path: path.to_owned(),
            module: module.clone(),
            words: BTreeSet::new(),
            outward: Vec::new(),
            inward: Vec::new(),
        };
        source.read(text.parse().unwrap(), &module);
        source
    }

    /// Whether the file, or a folder above it, has one of these names.
    pub fn is_in(&self, names: &[&str]) -> bool {
        self.module.iter().any(|part| names.contains(&part.as_str()))
    }

    fn read(&mut self, stream: TokenStream, module: &[String]) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let before = |index: usize, steps: usize| match index.checked_sub(steps) {
            Some(earlier) if !matches!(tokens[earlier], TokenTree::Group(_)) => {
                tokens[earlier].to_string()
            }
            _ => String::new(),
        };

        for (index, token) in tokens.iter().enumerate() {
            let continues_a_path = before(index, 1) == ":" && before(index, 2) == ":";

            match token {
                TokenTree::Group(group) if before(index, 2) == "mod" => {
                    self.read(group.stream(), &[module, &[before(index, 1)]].concat());
                }
                TokenTree::Group(group) => self.read(group.stream(), module),
                TokenTree::Ident(name) if !continues_a_path => {
                    let is_use = before(index, 1) == "use";
                    for path in paths(&tokens[index..]) {
                        self.note(path, module, is_use);
                    }
                    self.words.insert(name.to_string());
                }
                _ => {}
            }
        }
    }

    fn note(&mut self, path: Vec<String>, module: &[String], is_use: bool) {
        self.words.extend(path.iter().cloned());
        self.words.extend(path.windows(2).map(|pair| pair.join("::")));

        let steps_up = path.iter().take_while(|part| *part == "super").count();
        if path[0] == "crate" {
            self.outward.push(path[1..].to_vec());
        } else if steps_up > 0 && steps_up < path.len() {
            self.outward.push([&module[..module.len() - steps_up], &path[steps_up..]].concat());
        } else if is_use {
            self.inward.push(path);
        }
    }
}

/// The paths at the start of `tokens`: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths(tokens: &[TokenTree]) -> Vec<Vec<String>> {
    let is_colon =
        |token: &TokenTree| matches!(token, TokenTree::Punct(sign) if sign.as_char() == ':');

    match tokens {
        [TokenTree::Ident(name), one, other, rest @ ..] if is_colon(one) && is_colon(other) => {
            let tails = paths(rest).into_iter();
            tails.map(|tail| [vec![name.to_string()], tail].concat()).collect()
        }
        [TokenTree::Ident(name), ..] => vec![vec![name.to_string()]],
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            let branches = inner.split(|token| token.to_string() == ",");
            branches.filter(|branch| !branch.is_empty()).flat_map(paths).collect()
        }
        _ => vec![Vec::new()],
    }
}
