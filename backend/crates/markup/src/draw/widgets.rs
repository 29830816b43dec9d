//! The portal's own pieces of HTML in one text. Until the text is sanitised, a slot stands for each.

use html_escape::encode_text;

use super::{Host, diagram, icon, math};
use crate::CodeBlock;

const SLOT_END: &str = "\"></span>";

pub(super) enum Widget<'a> {
    /// The link from a heading to itself.
    HeadingAnchor(&'a str),
    Code(&'a CodeBlock),
    Math {
        tex: &'a str,
        is_block: bool,
    },
    Diagram(&'a str),
    Icon(&'a str),
    TabSwitch {
        group: usize,
        is_checked: bool,
    },
}

pub(super) struct Widgets<'a> {
    /// How each slot starts. The widget's index and `SLOT_END` follow.
    slot_start: String,
    widgets: Vec<Widget<'a>>,
}

impl<'a> Widgets<'a> {
    pub fn new(secret: &str) -> Self {
        Self { slot_start: format!("<span title=\"{secret}"), widgets: Vec::new() }
    }

    /// Keeps a widget, and returns its slot.
    pub fn add(&mut self, widget: Widget<'a>) -> String {
        let index = self.widgets.len();
        self.widgets.push(widget);

        format!("{}{index}{SLOT_END}", self.slot_start)
    }

    /// Puts each widget in place of its slot.
    pub fn fill_slots(&self, html: &str, name: &str, host: &mut dyn Host) -> String {
        let mut painter = Painter { name, host, diagrams: 0, formulas: 0, icons: 0 };
        let mut parts = html.split(&self.slot_start);
        let mut page = parts.next().unwrap_or_default().to_owned();

        for part in parts {
            let Some((index, rest)) = part.split_once(SLOT_END) else { continue };

            if let Ok(index) = index.parse::<usize>()
                && let Some(widget) = self.widgets.get(index)
            {
                page += &painter.draw(widget);
            }
            page += rest;
        }
        page
    }
}

struct Painter<'a> {
    name: &'a str,
    host: &'a mut dyn Host,
    diagrams: usize,
    formulas: usize,
    icons: usize,
}

impl Painter<'_> {
    fn draw(&mut self, widget: &Widget) -> String {
        match *widget {
            Widget::HeadingAnchor(id) => format!(
                "<a class=\"anchor\" id=\"{id}\" href=\"#{id}\" aria-label=\"Link to this section\"></a>"
            ),
            Widget::Code(block) => self.host.code(block),
            Widget::Math { tex, is_block } => self.formula(tex, is_block),
            Widget::Diagram(source) => self.diagram(source),
            Widget::Icon(name) => self.icon(name),
            Widget::TabSwitch { group, is_checked } => {
                let checked = if is_checked { " checked" } else { "" };
                format!("<input type=\"radio\" name=\"tabs-{}-{group}\"{checked}>", self.name)
            }
        }
    }

    fn formula(&mut self, tex: &str, is_block: bool) -> String {
        self.formulas += 1;

        let mathml = (self.formulas <= math::MAX_PER_TEXT).then(|| math::draw(tex, is_block).ok());
        mathml.flatten().unwrap_or_else(|| format!("<code>{}</code>", encode_text(tex)))
    }

    fn diagram(&mut self, source: &str) -> String {
        self.diagrams += 1;

        if self.diagrams <= diagram::MAX_PER_TEXT && diagram::check(source).is_ok() {
            if let Some(svg) = self.host.lay_out(source) {
                return diagram::figure(source, &svg, &format!("{}-{}", self.name, self.diagrams));
            }
            // One text may reach the limits only once.
            self.diagrams = diagram::MAX_PER_TEXT;
        }

        let title = Some("A diagram that cannot be drawn".to_owned());
        self.host.code(&CodeBlock { title, ..CodeBlock::new("text", source.to_owned()) })
    }

    fn icon(&mut self, name: &str) -> String {
        self.icons += 1;

        match icon::find(name) {
            Some(svg) if self.icons <= icon::MAX_PER_TEXT => {
                svg.replacen("<svg", "<svg class=\"icon\" aria-hidden=\"true\"", 1)
            }
            _ => String::new(),
        }
    }
}
