//! Lists of words, written as text with white space between them.

pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    // Most words are in no list, which one search shows.
    list.contains(word) && list.split_ascii_whitespace().any(|entry| entry == word)
}
