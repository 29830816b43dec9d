//! Mermaid's diagrams as SVG, which needs neither scripts nor inline styles.

use ammonia::Builder;
use html_escape::encode_text;
use mermaid_rs_renderer::{Graph, RenderOptions, compute_layout, parse_mermaid_strict, render_svg};

use super::without_panic;
use crate::pattern;

pub const MAX_PER_TEXT: usize = 10;
const MAX_BYTES: usize = 8000;
/// The layout's time grows much faster than the number of boxes and arrows.
const MAX_PARTS: usize = 80;

const TAGS: &str = "circle defs ellipse g line linearGradient marker path polygon polyline rect \
    stop svg text tspan";
const ATTRIBUTES: &str = "alignment-baseline clip-rule cx cy d dominant-baseline dy fill \
    fill-opacity fill-rule font-family font-size font-style font-weight gradientUnits height id \
    lengthAdjust marker-end marker-start markerHeight markerUnits markerWidth offset opacity orient \
    points r refX refY rx ry stop-color stroke stroke-dasharray stroke-linecap stroke-linejoin \
    stroke-opacity stroke-width text-anchor textLength transform viewBox width x x1 x2 y y1 y2";

/// A diagram that is laid out, as safe HTML. `name` goes before each id in it.
pub(super) fn figure(source: &str, svg: &str, name: &str) -> String {
    let svg = sanitise(svg, name.to_owned());
    let text = encode_text(source.trim_end());
    format!(
        "<figure class=\"diagram\"><div role=\"img\" aria-label=\"A diagram. Its text follows.\">{svg}</div>\
         <details><summary>As text</summary><pre>{text}</pre></details></figure>"
    )
}

/// Why a diagram cannot be drawn, as far as that shows without laying it out.
pub fn check(source: &str) -> Result<(), String> {
    without_panic(|| read(source).map(drop))
}

fn read(source: &str) -> Result<Graph, String> {
    if source.len() > MAX_BYTES {
        return Err("it has more than 8,000 characters".to_owned());
    }

    // Each `&` multiplies the arrows.
    if source.matches('&').count() > MAX_PARTS {
        return Err(format!("it has more than {MAX_PARTS} boxes and arrows"));
    }

    let graph =
        parse_mermaid_strict(&with_plain_labels(source)).map_err(|error| error.to_string())?.graph;
    if graph.nodes.len() + graph.edges.len() + graph.subgraphs.len() > MAX_PARTS {
        return Err(format!("it has more than {MAX_PARTS} boxes and arrows"));
    }
    Ok(graph)
}

/// The library reads a label only on one line, and shows its tags.
fn with_plain_labels(source: &str) -> String {
    let without_tags = pattern!(r"</?(?:b|i|u|em|strong|code|small)>").replace_all(source, "");

    let join_lines =
        |label: &regex::Captures| pattern!(r" *\n *").replace_all(&label[0], "<br/>").into_owned();
    pattern!(r#"[\[({|]"[^"]*""#).replace_all(&without_tags, join_lines).into_owned()
}

/// A diagram as SVG that is not yet safe. This can take any time and memory.
pub fn lay_out(source: &str) -> Result<String, String> {
    let graph = read(source)?;

    // The reader's fonts are not the server's, so measuring with these would gain nothing.
    let mut options = RenderOptions::default();
    options.layout.fast_text_metrics = true;

    let layout = compute_layout(&graph, &options.theme, &options.layout);
    Ok(render_svg(&layout, &options.theme, &options.layout))
}

fn sanitise(svg: &str, name: String) -> String {
    let mut builder = Builder::empty();
    builder.add_tags(TAGS.split(' ')).add_generic_attributes(ATTRIBUTES.split(' '));

    builder.attribute_filter(move |_, attribute, value| {
        if attribute == "id" {
            return Some(format!("d{name}-{value}").into());
        }

        match value.strip_prefix("url(#") {
            Some(rest) => Some(format!("url(#d{name}-{rest}").into()),
            None => (!value.contains("url(")).then_some(value.into()),
        }
    });
    builder.clean(svg).to_string()
}
