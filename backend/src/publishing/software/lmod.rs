//! Reading `spider -o spider-json`, `spider -o jsonSoftwarePage` and `module -t avail`.

use std::{cmp::Reverse, collections::BTreeMap};

use hpc_portal_api_types::software::{Catalogue, Package};
use serde_json::Value;

/// What the modules' names may take in all. A name is written out again for each way to load it.
const MAX_NAME_BYTES: usize = 32 << 20;

pub fn read(text: &str) -> Result<Catalogue, String> {
    let mut builder = CatalogueBuilder::default();

    match find_json(text)? {
        Some(json) => {
            builder.add_spider_json(&json);
            builder.add_software_page(&json);
        }
        None => builder.add_terse_list(text)?,
    }
    builder.finish()
}

/// The JSON in the text, if it has any. A prompt or Lmod's own warnings can stand above it.
fn find_json(text: &str) -> Result<Option<Value>, String> {
    let Some(skipped_lines) = text.split_inclusive('\n').position(starts_json) else {
        return Ok(None);
    };
    let start: usize = text.split_inclusive('\n').take(skipped_lines).map(str::len).sum();

    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
    match values.next().transpose() {
        Ok(json) => Ok(Some(json.unwrap_or_default())),
        Err(error) => Err(format!("line {}: not JSON", error.line() + skipped_lines)),
    }
}

fn starts_json(line: &str) -> bool {
    ["{", "[{", "[ {", "[]"].iter().any(|start| line.starts_with(start)) || line.trim() == "["
}

/// The numbers in a module's version. Sorted by these, 1.10 comes after 1.9.
fn version_numbers(modules: &str) -> Vec<u64> {
    let version = modules.rsplit('/').next().unwrap_or_default();
    let numbers = version.split(|character: char| !character.is_ascii_digit());
    numbers.filter_map(|number| number.parse().ok()).collect()
}

/// The items of a JSON array. Any other value has none.
fn items(json: &Value) -> &[Value] {
    json.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// One version of a package, in either of the two JSON formats.
struct SpiderVersion<'a> {
    package_name: &'a str,
    /// The version's whole entry, for the keys that both formats have.
    entry: &'a Value,
    full_name: Option<&'a str>,
    /// For each way to load the version, the modules that must be loaded first.
    parents: &'a [Value],
    description: Option<&'a str>,
    is_default: bool,
}

#[derive(Default)]
struct CatalogueBuilder {
    /// The packages, by their names in lower case and then as they are written.
    packages: BTreeMap<(String, String), Package>,
    name_bytes: usize,
}

impl CatalogueBuilder {
    fn package(&mut self, name: &str) -> &mut Package {
        self.packages
            .entry((name.to_lowercase(), name.to_owned()))
            .or_insert_with(|| Package { name: name.to_owned(), ..Package::default() })
    }

    /// Adds the output of `spider -o spider-json`, which is an object.
    fn add_spider_json(&mut self, json: &Value) {
        let Some(packages) = json.as_object() else { return };

        for (package_name, files) in packages {
            let Some(files) = files.as_object() else { continue };

            for entry in files.values() {
                // Lmod ranks a marked default above the rest by the first character of this weight.
                let weight = entry["wV"].as_str().unwrap_or_default();

                self.add_version(&SpiderVersion {
                    package_name,
                    entry,
                    full_name: entry["fullName"].as_str(),
                    parents: items(&entry["parentAA"]),
                    description: entry["Description"].as_str(),
                    is_default: weight.starts_with(['^', 's', 'u']),
                });
            }
        }
    }

    /// Adds the output of `spider -o jsonSoftwarePage`, which is an array.
    fn add_software_page(&mut self, json: &Value) {
        for package in items(json) {
            for entry in items(&package["versions"]) {
                self.add_version(&SpiderVersion {
                    package_name: package["package"].as_str().unwrap_or_default(),
                    entry,
                    full_name: entry["full"].as_str(),
                    parents: items(&entry["parent"]),
                    description: package["description"].as_str(),
                    is_default: entry["markedDefault"] == true,
                });
            }
        }
    }

    fn add_version(&mut self, version: &SpiderVersion) {
        let Some(full_name) = version.full_name else { return };
        let is_hidden = version.entry["hidden"] == true || full_name.contains("/.");
        if is_hidden || version.package_name.is_empty() {
            return;
        }

        // A version that has no parents is loaded in one way: by its name alone.
        let ways = if version.parents.is_empty() { &[Value::Null][..] } else { version.parents };
        self.name_bytes += ways.len() * full_name.len();
        if self.name_bytes > MAX_NAME_BYTES {
            return;
        }

        let package = self.package(version.package_name);
        let description = version.description.or(version.entry["whatis"][0].as_str());
        let words: Vec<&str> = description.unwrap_or_default().split_whitespace().collect();

        if package.description.is_none() && !words.is_empty() {
            package.description = Some(words.join(" "));
        }
        if package.default.is_none() && version.is_default {
            package.default = Some(full_name.to_owned());
        }

        for way in ways {
            let parents = items(way).iter().filter_map(Value::as_str);
            let modules: Vec<&str> = parents.chain([full_name]).collect();
            package.modules.push(modules.join(" "));
        }
    }

    /// Adds the output of `module -t avail`.
    fn add_terse_list(&mut self, text: &str) -> Result<(), String> {
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let (module, note) = match line.split_once(['(', '<']) {
                Some((module, note)) => (module.trim_end(), note),
                None => (line, ""),
            };

            let is_folder = line.ends_with(':') || module.ends_with('/');
            let is_alias = note.starts_with('@');
            if line.is_empty() || is_folder || is_alias || is_remark(line) {
                continue;
            }
            if !is_module_name(module) {
                return Err(format!(
                    "line {number}: “{line}” is not a module's name. List them with `module -t avail 2>&1`"
                ));
            }

            let package_name = module.rsplit_once('/').map_or(module, |(name, _)| name);
            let package = self.package(package_name);
            package.modules.push(module.to_owned());

            if note.contains("default") || note.starts_with("D)") {
                package.default = Some(module.to_owned());
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Catalogue, String> {
        if self.name_bytes > MAX_NAME_BYTES {
            let message = "the ways to load its modules take more than the limit of 32 MiB";
            return Err(message.to_owned());
        }
        if self.packages.is_empty() {
            let message =
                "it lists no modules. `module -t avail` writes to standard error, so add 2>&1";
            return Err(message.to_owned());
        }

        let mut packages: Vec<Package> = self.packages.into_values().collect();
        for package in &mut packages {
            let newest_first =
                |modules: &String| Reverse((version_numbers(modules), modules.clone()));
            package.modules.sort_by_cached_key(newest_first);
            package.modules.dedup();
        }
        Ok(Catalogue { packages })
    }
}

/// Whether a line is a prompt, the command, or a module's extensions, which Lmod lists after a `#`.
fn is_remark(line: &str) -> bool {
    let is_prompt = line.ends_with(['$', '#']);
    let is_command = line.contains("avail") && line.contains(' ');
    line.starts_with('#') || is_prompt || is_command
}

fn is_module_name(text: &str) -> bool {
    let is_allowed =
        |character: char| character.is_alphanumeric() || "-_./+@:=~,".contains(character);
    !text.starts_with('-') && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terse_list_gives_packages_with_their_newest_version_first() {
        let text = "[me@login ~]$ module -t avail\n/opt/modules:\ngcc/\ngcc/9.1(default)\ngcc/12.2 <L>\ncc(@gcc/9.1)\nbio/blast/2.1\ndot\n";

        let packages = read(text).unwrap().packages;

        let names: Vec<&str> = packages.iter().map(|package| package.name.as_str()).collect();
        assert_eq!(names, ["bio/blast", "dot", "gcc"]);
        assert_eq!(
            packages[2].commands(),
            [("module load gcc/12.2".to_owned(), false), ("module load gcc/9.1".to_owned(), true)]
        );

        let error = read("gcc/9\n---- /opt/modules ----\n").unwrap_err();
        assert!(error.starts_with("line 2:"));
    }

    #[test]
    fn any_list_gives_an_error_or_commands_that_hold_only_names() {
        let pieces = ["gcc", "/", "1.2", "\n", "(", ")", " ", ";", "$", "{", "\"", ":", "[", "é"];
        let mut random = fastrand::Rng::with_seed(8);

        for _ in 0..3000 {
            let text: String =
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();

            let Ok(catalogue) = read(&text) else { continue };

            for (command, _) in catalogue.packages.iter().flat_map(Package::commands) {
                assert!(!command.contains([';', '$', '(']), "{text}");
            }
        }
    }

    #[test]
    fn a_long_name_with_many_ways_to_load_it_is_refused() {
        let version =
            serde_json::json!({ "full": "a".repeat(10_000), "parent": vec![["b"]; 10_000] });
        let spider = serde_json::json!([{ "package": "a", "versions": [version] }]);

        assert!(read(&spider.to_string()).is_err_and(|error| error.contains("32 MiB")));
    }
}
