//! Finding and replacing the `{{name}}` placeholders in a text.

/// Whether the line is for sbatch. Only such a line of a script can have placeholders.
pub(super) fn is_directive(line: &str) -> bool {
    line.starts_with("#SBATCH")
}

/// The name in each of the text's placeholders.
pub(super) fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.split("{{").skip(1).filter_map(|after| Some(after.split_once("}}")?.0))
}

/// Replaces the placeholders in one pass, so that a value that looks like one stays as it is.
pub(super) fn substitute(text: &str, value_of: impl Fn(&str) -> String) -> String {
    let mut parts = text.split("{{");
    let mut filled = parts.next().unwrap_or_default().to_owned();

    for part in parts {
        if let Some((name, rest)) = part.split_once("}}") {
            filled += &value_of(name);
            filled += rest;
        } else {
            filled += "{{";
            filled += part;
        }
    }
    filled
}
