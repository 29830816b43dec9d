//! Every route that the source names, so that no test misses a new one.

use std::{collections::BTreeSet, fs, path::Path};

pub fn all() -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut found);
    found
}

fn collect(path: &Path, found: &mut BTreeSet<String>) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|it| collect(&it.unwrap().path(), found));
    }
    let source: String = fs::read_to_string(path).unwrap().split_whitespace().collect();
    let first_text = |rest: &str| rest.split('"').nth(1).unwrap().to_owned();
    for call in source.split(".route(").skip(1) {
        let constant = call.split([',', '"']).next().unwrap();
        let definition = format!("const{constant}:&str=");
        found.insert(first_text(if constant.is_empty() {
            call
        } else {
            source.split_once(&definition).unwrap().1
        }));
    }
    found.extend(
        source.split("#[utoipa::path(").skip(1).map(|call| format!("/api/v1{}", first_text(call))),
    );
}
