//! Reading `spider -o spider-json`, `spider -o jsonSoftwarePage` and `module -t avail`.

use std::collections::BTreeMap;

use hpc_portal_api_types::software::{Catalogue, Package};
use serde_json::Value;

/// A module's name is written out again for each way to load it.
const MAX_BYTES_OF_NAMES: usize = 32 << 20;

pub fn read(text: &str) -> Result<Catalogue, String> {
    let mut found = Found::default();
    // A prompt or Lmod's own warnings can stand above the JSON.
    let is_json = |line: &&str| {
        ["{", "[{", "[ {", "[]"].iter().any(|start| line.starts_with(start)) || line.trim() == "["
    };
    match text.split_inclusive('\n').position(|line| is_json(&line)) {
        Some(skipped) => {
            let start: usize = text.split_inclusive('\n').take(skipped).map(str::len).sum();
            let json =
                serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next();
            found.spider(
                &json
                    .transpose()
                    .map_err(|why| format!("line {}: not JSON", why.line() + skipped))?
                    .unwrap_or_default(),
            );
        }
        None => found.terse(text)?,
    }
    if found.bytes_of_names > MAX_BYTES_OF_NAMES {
        return Err("the ways to load its modules take more than the limit of 32 MiB".to_owned());
    }

    let mut packages: Vec<Package> = found.packages.into_values().collect();
    for package in &mut packages {
        package.modules.sort_by_cached_key(|modules| {
            std::cmp::Reverse((version_order(modules), modules.clone()))
        });
        package.modules.dedup();
    }
    if packages.is_empty() {
        return Err("it lists no modules. `module -t avail` writes to standard error, so add 2>&1"
            .to_owned());
    }
    Ok(Catalogue { packages })
}

/// So that 1.10 comes after 1.9.
fn version_order(modules: &str) -> Vec<u64> {
    let version = modules.rsplit('/').next().unwrap_or_default();
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}

#[derive(Default)]
struct Found {
    packages: BTreeMap<(String, String), Package>,
    bytes_of_names: usize,
}

impl Found {
    fn package(&mut self, name: &str) -> &mut Package {
        self.packages
            .entry((name.to_lowercase(), name.to_owned()))
            .or_insert_with(|| Package { name: name.to_owned(), ..Package::default() })
    }

    fn spider(&mut self, json: &Value) {
        for (name, files) in json.as_object().into_iter().flatten() {
            for version in files.as_object().into_iter().flat_map(|files| files.values()) {
                // Lmod ranks a marked default above the rest by the first character of this weight.
                let is_default = version["wV"]
                    .as_str()
                    .is_some_and(|weight| weight.starts_with(['^', 's', 'u']));
                self.version(
                    name,
                    version,
                    [&version["fullName"], &version["parentAA"], &version["Description"]],
                    is_default,
                );
            }
        }
        for package in json.as_array().into_iter().flatten() {
            for version in package["versions"].as_array().into_iter().flatten() {
                let fields = [&version["full"], &version["parent"], &package["description"]];
                self.version(
                    package["package"].as_str().unwrap_or_default(),
                    version,
                    fields,
                    version["markedDefault"] == true,
                );
            }
        }
    }

    fn version(
        &mut self,
        name: &str,
        version: &Value,
        [full, parents, description]: [&Value; 3],
        is_default: bool,
    ) {
        let Some(full) = full
            .as_str()
            .filter(|full| version["hidden"] != true && !full.contains("/.") && !name.is_empty())
        else {
            return;
        };

        let ways = parents
            .as_array()
            .filter(|ways| !ways.is_empty())
            .map_or(&[Value::Null][..], Vec::as_slice);
        self.bytes_of_names += ways.len() * full.len();
        if self.bytes_of_names > MAX_BYTES_OF_NAMES {
            return;
        }

        let package = self.package(name);
        let description = description.as_str().or(version["whatis"][0].as_str());
        let description =
            description.map(|text| text.split_whitespace().collect::<Vec<&str>>().join(" "));
        package.description =
            package.description.take().or(description.filter(|text| !text.is_empty()));
        package.default = package.default.take().or(is_default.then(|| full.to_owned()));
        for way in ways {
            let first = way.as_array().into_iter().flatten().filter_map(Value::as_str);
            package.modules.push(first.chain([full]).collect::<Vec<&str>>().join(" "));
        }
    }

    fn terse(&mut self, text: &str) -> Result<(), String> {
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let (module, note) = line
                .split_once(['(', '<'])
                .map_or((line, ""), |(module, note)| (module.trim_end(), note));
            // Lmod lists a module's extensions after a #.
            let is_remark = line.starts_with('#')
                || line.ends_with(['$', '#'])
                || (line.contains("avail") && line.contains(' '));
            if line.is_empty()
                || line.ends_with(':')
                || module.ends_with('/')
                || note.starts_with('@')
                || is_remark
            {
                continue;
            } else if module.starts_with('-')
                || !module.chars().all(|c| c.is_alphanumeric() || "-_./+@:=~,".contains(c))
            {
                return Err(format!(
                    "line {number}: “{line}” is not a module's name. List them with `module -t avail 2>&1`"
                ));
            }
            let package = self.package(module.rsplit_once('/').map_or(module, |(name, _)| name));
            package.modules.push(module.to_owned());
            if note.contains("default") || note.starts_with("D)") {
                package.default = Some(module.to_owned());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terse_list_gives_packages_with_their_newest_version_first() {
        let text = "[me@login ~]$ module -t avail\n/opt/modules:\ngcc/\ngcc/9.1(default)\ngcc/12.2 <L>\ncc(@gcc/9.1)\nbio/blast/2.1\ndot\n";
        let packages = read(text).unwrap().packages;
        assert_eq!(
            packages.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(),
            ["bio/blast", "dot", "gcc"]
        );
        assert_eq!(
            packages[2].commands(),
            [("module load gcc/12.2".to_owned(), false), ("module load gcc/9.1".to_owned(), true)]
        );
        assert!(read("gcc/9\n---- /opt/modules ----\n").unwrap_err().starts_with("line 2:"));
    }

    #[test]
    fn any_list_gives_an_error_or_commands_that_hold_only_names() {
        let pieces = ["gcc", "/", "1.2", "\n", "(", ")", " ", ";", "$", "{", "\"", ":", "[", "é"];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let commands =
                read(&text).into_iter().flat_map(|it| it.packages).flat_map(|it| it.commands());
            assert!(
                commands.into_iter().all(|(command, _)| !command.contains([';', '$', '('])),
                "{text}"
            );
        }
    }

    #[test]
    fn a_long_name_with_many_ways_to_load_it_is_refused() {
        let version =
            serde_json::json!({ "full": "a".repeat(10_000), "parent": vec![["b"]; 10_000] });
        let spider = serde_json::json!([{ "package": "a", "versions": [version] }]);

        assert!(read(&spider.to_string()).is_err_and(|why| why.contains("32 MiB")));
    }
}
