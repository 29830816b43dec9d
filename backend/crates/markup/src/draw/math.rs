//! LaTeX as MathML, which browsers draw without scripts.

use std::{sync::LazyLock, thread};

use ammonia::Builder;
use pulldown_latex::{Parser, RenderConfig, Storage, config::DisplayMode, push_mathml};

use super::without_panic;
use crate::pattern;

pub const MAX_PER_TEXT: usize = 2000;
const MAX_BYTES: usize = 2000;
const MAX_DEPTH: usize = 20;
/// The parser recurses for each command in `\hat\hat x`. A formula with more gets a stack of its own.
const MAX_COMMANDS_ON_ANY_STACK: usize = 8;
const OWN_STACK_BYTES: usize = 256 << 20;

const TAGS: &str = "math merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow ms \
    mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover";
const ATTRIBUTES: &str = "accent accentunder class depth display displaystyle form height largeop \
    linethickness lspace mathvariant maxsize minsize movablelimits rspace scriptlevel stretchy \
    symmetric width";

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::empty();
    builder.add_tags(TAGS.split(' ')).add_generic_attributes(ATTRIBUTES.split(' '));
    builder.attribute_filter(|_, attribute, value| {
        let is_own =
            attribute != "class" || value.split(' ').all(|class| class.starts_with("menv-"));
        is_own.then_some(value.into())
    });
    builder
});

/// A formula as safe HTML, or why it cannot be drawn.
pub fn draw(tex: &str, is_block: bool) -> Result<String, String> {
    if tex.len() > MAX_BYTES || depth(tex) > MAX_DEPTH {
        return Err("it has more than 2,000 characters, or nests more than 20 deep".to_owned());
    }
    // A command can be defined by itself, and would expand for ever.
    if pattern!(r"\\([a-z]?def|let|futurelet|[a-z]*command)(?-u:\b)").is_match(tex) {
        return Err("it defines a command".to_owned());
    }

    let convert = || without_panic(|| to_mathml(tex, is_block));
    let is_short = tex.matches('\\').count() <= MAX_COMMANDS_ON_ANY_STACK;

    let mathml = if is_short { convert() } else { on_own_stack(convert) }?;
    Ok(SANITISER.clean(&mathml).to_string())
}

fn on_own_stack(convert: impl FnOnce() -> Result<String, String> + Send) -> Result<String, String> {
    thread::scope(|scope| {
        let thread =
            thread::Builder::new().stack_size(OWN_STACK_BYTES).spawn_scoped(scope, convert);
        thread.map_err(|cause| cause.to_string())?.join().unwrap_or_else(|_| Err(String::new()))
    })
}

fn to_mathml(tex: &str, is_block: bool) -> Result<String, String> {
    let storage = Storage::new();
    let mut events = Vec::new();

    let tex = with_fractions(tex);
    for event in Parser::new(&tex, &storage) {
        let first_line = |message: String| message.lines().next().unwrap_or_default().to_owned();
        events.push(event.map_err(|error| first_line(error.to_string()))?);
    }

    let display_mode = if is_block { DisplayMode::Block } else { DisplayMode::Inline };
    let config = RenderConfig { display_mode, ..RenderConfig::default() };
    let mut mathml = String::new();

    push_mathml(&mut mathml, events.into_iter().map(Ok::<_, std::fmt::Error>), config)
        .map_err(|error| error.to_string())?;
    Ok(mathml)
}

/// The library lacks TeX's `{a \over b}`, which is `{\frac{a}{b}}`.
fn with_fractions(tex: &str) -> String {
    let mut groups = vec![(String::new(), false)];

    for token in pattern!(r"(?s)\\[A-Za-z]+|\\.|.").find_iter(tex).map(|token| token.as_str()) {
        if token == "{" {
            groups.push((String::new(), false));
        } else if token == "}" && groups.len() > 1 {
            close_group(&mut groups);
        } else if let Some((text, is_fraction)) = groups.last_mut() {
            if token == "\\over" {
                *text = format!("\\frac{{{text}}}{{");
                *is_fraction = true;
            } else {
                *text += token;
            }
        }
    }

    let texts: Vec<String> = groups.into_iter().map(group_text).collect();
    texts.join("{")
}

fn close_group(groups: &mut Vec<(String, bool)>) {
    if let Some(inner) = groups.pop()
        && let Some((outer, _)) = groups.last_mut()
    {
        *outer += &format!("{{{}}}", group_text(inner));
    }
}

fn group_text((text, is_fraction): (String, bool)) -> String {
    if is_fraction { text + "}" } else { text }
}

fn depth(tex: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;

    for sign in tex.chars() {
        match sign {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
