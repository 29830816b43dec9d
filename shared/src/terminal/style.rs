//! The colours and weights that a terminal's codes set.
//!
//! Pages allow no inline style, so each colour becomes the nearest of eight that have a class.

/// In the order of their codes, whose bits stand for red, green and blue.
const COLOURS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const BLACK: u8 = 0;
const WHITE: u8 = 7;

/// A colour whose channels differ by less than this is a grey.
const MIN_CHROMA: u8 = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Style {
    colour: Option<u8>,
    background: Option<u8>,
    is_bold: bool,
    is_faint: bool,
    is_italic: bool,
    is_underlined: bool,
}

impl Style {
    /// Follows an escape sequence such as `[1;31m`. Other kinds change nothing.
    pub fn apply(&mut self, escape: &str) {
        let Some(codes) = escape.strip_prefix('[').and_then(|rest| rest.strip_suffix('m')) else {
            return;
        };
        let mut codes = codes.split(';');

        while let Some(code) = codes.next() {
            // A code's arguments are either joined to it by colons, or are the codes that follow.
            match code.split_once(':') {
                Some((code, joined)) => {
                    self.set(code, &mut joined.split(':').filter(|part| !part.is_empty()));
                }
                None => self.set(code, &mut codes),
            }
        }
    }

    fn set(&mut self, code: &str, arguments: &mut dyn Iterator<Item = &str>) {
        let Some(code) = number(code) else { return };

        match code {
            0 => *self = Self::default(),
            1 => self.is_bold = true,
            2 => self.is_faint = true,
            22 => (self.is_bold, self.is_faint) = (false, false),
            3 | 23 => self.is_italic = code == 3,
            4 | 24 => self.is_underlined = code == 4,
            30..=37 | 90..=97 => self.colour = Some(code % 10),
            40..=47 | 100..=107 => self.background = Some(code % 10),
            38 => self.colour = extended_colour(arguments),
            48 => self.background = extended_colour(arguments),
            39 => self.colour = None,
            49 => self.background = None,
            // The colour of an underline is not shown, but its arguments are no codes.
            58 => _ = extended_colour(arguments),
            _ => {}
        }
    }

    /// The value of a `class` attribute. It is empty for plain text.
    pub fn classes(self) -> String {
        let mut classes = Vec::new();

        for (prefix, colour) in [("ansi-", self.colour), ("ansi-on-", self.background)] {
            classes.extend(colour.map(|index| [prefix, COLOURS[usize::from(index)]].concat()));
        }
        for (class, is_set) in [
            ("ansi-bold", self.is_bold),
            ("ansi-faint", self.is_faint),
            ("ansi-italic", self.is_italic),
            ("ansi-underline", self.is_underlined),
        ] {
            classes.extend(is_set.then(|| class.to_owned()));
        }
        classes.join(" ")
    }
}

fn number(code: &str) -> Option<u8> {
    if code.is_empty() { Some(0) } else { code.parse().ok() }
}

/// Reads `5;INDEX` or `2;RED;GREEN;BLUE`.
fn extended_colour(arguments: &mut dyn Iterator<Item = &str>) -> Option<u8> {
    let mut next = || number(arguments.next()?);

    match next()? {
        5 => Some(nearest_to_index(next()?)),
        2 => Some(nearest([next()?, next()?, next()?])),
        _ => None,
    }
}

/// Of the 256 colours, 16 are the usual ones, 216 are a cube with six steps, and 24 are greys.
fn nearest_to_index(index: u8) -> u8 {
    match index {
        0..16 => index % 8,
        16..232 => nearest([36, 6, 1].map(|place| (index - 16) / place % 6 * 51)),
        232.. => nearest([(index - 232) * 11; 3]),
    }
}

fn nearest([red, green, blue]: [u8; 3]) -> u8 {
    let highest = red.max(green).max(blue);
    let lowest = red.min(green).min(blue);
    if highest - lowest < MIN_CHROMA {
        return if highest < 160 { BLACK } else { WHITE };
    }

    let is_on = |channel: u8| u8::from(channel > highest.midpoint(lowest));
    is_on(red) | is_on(green) << 1 | is_on(blue) << 2
}
