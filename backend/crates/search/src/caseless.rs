//! Finding words in a text by their start, whatever the case of their ASCII letters.

use memchr::memmem::Finder;

/// The one bit in which the two cases of a letter differ.
const CASE_BIT: u8 = 0x20;
/// How many matches of one start are looked at, counting those within other words.
const MAX_MATCHES: usize = 2000;

pub struct Caseless<'a> {
    text: &'a str,
    folded: Vec<u8>,
}

impl<'a> Caseless<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, folded: fold(text) }
    }

    /// Where the first words with this start are.
    pub fn word_offsets(&self, start: &Start) -> impl Iterator<Item = usize> {
        let offsets = start.finder.find_iter(&self.folded).take(MAX_MATCHES);

        offsets.filter(|offset| {
            let Some((before, rest)) = self.text.split_at_checked(*offset) else { return false };
            !before.ends_with(char::is_alphanumeric) && start.begins(rest)
        })
    }
}

/// The first bytes of a word, ready to be looked for in many texts.
pub struct Start {
    text: Vec<u8>,
    finder: Finder<'static>,
}

impl Start {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), finder: Finder::new(&fold(text)).into_owned() }
    }

    pub fn begins(&self, word: &str) -> bool {
        let start = word.as_bytes().get(..self.text.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(&self.text))
    }
}

/// Sets the case bit of every byte. That makes some other bytes alike too, but it goes sixteen
/// bytes at a time, and is faster than `to_ascii_lowercase` in a build for size.
fn fold(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let (chunks, rest) = bytes.as_chunks_mut();

    for chunk in chunks {
        *chunk = (u128::from_ne_bytes(*chunk) | u128::from_ne_bytes([CASE_BIT; 16])).to_ne_bytes();
    }
    for byte in rest {
        *byte |= CASE_BIT;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn each_word_with_the_start_is_found_and_nothing_that_only_folds_alike() {
        let random = &mut Rng::with_seed(22);
        // Folding makes the bytes of each of the last three pairs alike.
        let letters = [" ", " ", "m", "M", "ぁ", "1", "\u{11}", "é", "É", "д", "Д"];

        for _ in 0..500 {
            let text: String =
                (0..random.usize(..80)).filter_map(|_| random.choice(letters)).collect();

            for start in ["m", "m1", "1", "é", "дm"] {
                let offsets = text.char_indices().map(|(offset, _)| offset);
                let expected = offsets.filter(|offset| {
                    let (before, rest) = text.split_at(*offset);
                    !before.ends_with(char::is_alphanumeric)
                        && rest.to_ascii_lowercase().starts_with(start)
                });

                let found: Vec<_> = Caseless::new(&text).word_offsets(&Start::new(start)).collect();
                assert_eq!(found, expected.collect::<Vec<_>>(), "{start:?} in {text:?}");
            }
        }
    }
}
