//! The words that start with a stem, give or take one letter.

use std::sync::LazyLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};

const MAX_EDITS: u8 = 1;
const IS_SWAP_ONE_EDIT: bool = true;

/// Making one costs more than using it, so all fields share it, and the excerpts too.
pub struct Typos(DFA);

impl Typos {
    pub fn of(stem: &str) -> Self {
        static BUILDER: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(MAX_EDITS, IS_SWAP_ONE_EDIT));

        Self(BUILDER.build_prefix_dfa(stem))
    }

    /// Whether this word is one, whatever the case of its ASCII letters.
    pub fn include(&self, word: &str) -> bool {
        let step = |state, byte: u8| self.0.transition(state, byte.to_ascii_lowercase());
        self.is_final(word.bytes().fold(self.0.initial_state(), step))
    }

    fn is_final(&self, state: u32) -> bool {
        matches!(self.0.distance(state), Distance::Exact(_))
    }
}

impl tantivy_fst::Automaton for Typos {
    type State = u32;

    fn start(&self) -> u32 {
        self.0.initial_state()
    }

    fn accept(&self, state: &u32, byte: u8) -> u32 {
        self.0.transition(*state, byte)
    }

    fn can_match(&self, state: &u32) -> bool {
        *state != SINK_STATE
    }

    fn is_match(&self, state: &u32) -> bool {
        self.is_final(*state)
    }
}
