//! The formulas and diagrams of a text that will be shown as code.

use super::{diagram, math};
use crate::{Element, Node, walk};

/// The source of each, with a sentence that says why.
pub fn faults(nodes: &[Node]) -> Vec<(&str, String)> {
    let mut faults = Vec::new();
    let mut formulas = 0;
    let mut diagrams = 0;

    walk(nodes, &mut |node| {
        let (source, what, count, limit) = match &node.element {
            Element::Math { tex, .. } => (tex, "formula", &mut formulas, math::MAX_PER_TEXT),
            Element::Diagram(source) => (source, "diagram", &mut diagrams, diagram::MAX_PER_TEXT),
            _ => return,
        };

        *count += 1;
        let outcome = match node.element {
            _ if *count == limit + 1 => Err(format!("a text may have {limit} at most")),
            _ if *count > limit => Ok(()),
            Element::Math { is_block, .. } => math::draw(source, is_block).map(drop),
            _ => diagram::check(source),
        };
        faults.extend(
            outcome
                .err()
                .map(|reason| (source.as_str(), format!("A {what} is shown as code: {reason}."))),
        );
    });
    faults
}
