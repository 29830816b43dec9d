//! From a text to the words that the index holds.

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer,
    TextAnalyzer, TextAnalyzerBuilder, Tokenizer,
};

/// A word of this length or more is not indexed.
const LONG_WORD_BYTES: usize = 64;

/// Splits a text into words in lower case, without accents.
pub fn plain_words() -> TextAnalyzerBuilder<impl Tokenizer> {
    TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(RemoveLongFilter::limit(LONG_WORD_BYTES))
        .filter(LowerCaser)
        .filter(AsciiFoldingFilter)
}

/// Splits a text into the stems of its words.
pub fn stems() -> TextAnalyzer {
    plain_words().filter(Stemmer::new(Language::English)).build()
}
