//! The tokens by which the names of signals and of gains are compared.

use std::collections::BTreeSet;

use super::super::classify::{has_word, split_words};

/// Each token, and the words that it replaces.
const SYNONYMS: [(&str, &str); 6] = [
    ("position", "pos position* angle* ang"),
    ("speed", "vel velo* speed* spd rate rates rat rpm"),
    ("temperature", "temp temperature"),
    ("roll", "rll"),
    ("pitch", "pit ptch"),
    ("height", "alt altitude"),
];

/// The words and numbers of a name, in which synonyms are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tokens(pub Vec<String>);

impl Tokens {
    pub fn parse(name: &str) -> Self {
        let numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
        Self::from_words(split_words(name).into_iter().chain(numbers.map(String::from)))
    }

    pub fn from_words(words: impl IntoIterator<Item = String>) -> Self {
        let normalize = |word: String| {
            let synonym = SYNONYMS.iter().find(|(_, words)| has_word(std::slice::from_ref(&word), words));
            synonym.map_or(word, |&(token, _)| token.into())
        };
        Self(words.into_iter().map(normalize).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// `vocabulary` is as for [`has_word`].
    pub fn contains_any(&self, vocabulary: &str) -> bool {
        has_word(&self.0, vocabulary)
    }

    pub fn remove_all(&self, vocabulary: &str) -> Self {
        let is_kept = |token: &&String| !has_word(std::slice::from_ref(token), vocabulary);
        Self(self.0.iter().filter(is_kept).cloned().collect())
    }

    pub fn merge(&self, other: &Self) -> Self {
        Self::from_words(self.0.iter().chain(&other.0).cloned())
    }

    pub fn count_shared(&self, other: &Self) -> usize {
        self.0.iter().filter(|token| other.0.contains(token)).count()
    }
}

/// The items that have the highest `score`.
pub(super) fn select_maxima<T>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> usize) -> Vec<T> {
    let scored: Vec<(usize, T)> = items.into_iter().map(|item| (score(&item), item)).collect();
    let highest = scored.iter().map(|(score, _)| *score).max();
    scored.into_iter().filter(|(score, _)| Some(*score) == highest).map(|(_, item)| item).collect()
}
