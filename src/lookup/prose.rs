//! The addresses and times in free text. Which of them belong together is for a person to say.

use super::question::port;
use crate::lease::text;
use crate::query::Subject;
use crate::time::typed::{self, Shape};
use std::net::IpAddr;

const MOST_FOUND: usize = 100;
const MOST_WORDS: usize = 20_000;
const CONTEXT_LETTERS: usize = 200;
/// As in `Wednesday, 17th of June 2026 at 10:05 PM +02:00 (Central European Summer Time)`.
const WORDS_AROUND_CLOCK: usize = 6;

pub(super) struct Word<'a> {
    text: &'a str,
    line: &'a str,
}

impl Word<'_> {
    /// Its line, or of a long one, the part around it.
    fn context(&self) -> String {
        let before = &self.line[..self.text.as_ptr().addr() - self.line.as_ptr().addr()];
        let start = before.char_indices().rev().nth(CONTEXT_LETTERS / 2).map_or(0, |(start, _)| start);
        let part = String::from_iter(self.line[start..].chars().take(CONTEXT_LETTERS));
        text::shown_bytes(part.replace('\t', " ").trim().as_bytes())
    }
}

pub(super) fn words(prose: &str) -> Vec<Word<'_>> {
    let is_between = |letter: char| letter.is_whitespace() || ",;<>\"'=*|".contains(letter);
    let lines = prose.split(['\r', '\n']);
    let words = lines.flat_map(|line| line.split(is_between).map(move |text| Word { text, line }));
    words.filter(|word| !word.text.is_empty()).take(MOST_WORDS).collect()
}

/// Each address once for each of its ports, with its context.
pub(super) fn addresses(words: &[Word]) -> Vec<((IpAddr, Option<u16>), String)> {
    each_once(words.iter().enumerate().filter_map(|(at, word)| {
        let (address, own_port) = address_in(word.text)?;
        let said_port = || match &words[at + 1..] {
            [label, number, ..] if label.text.trim_matches(['(', ':']).eq_ignore_ascii_case("port") => {
                port(number.text.trim_end_matches(['.', ')', ':']))
            }
            _ => None,
        };
        Some(((address, own_port.or_else(said_port)), word))
    }))
}

/// Each time once as it is written, with its context.
pub(super) fn times(words: &[Word]) -> Vec<(String, String)> {
    let has_clock = |text: &str| {
        text.as_bytes().windows(4).any(|four| matches!(four, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']))
    };
    let clocks = (0..words.len()).filter(|&at| has_clock(words[at].text) && address_in(words[at].text).is_none());
    each_once(clocks.take(10 * MOST_FOUND).filter_map(|at| Some((time_around(words, at)?, &words[at]))))
}

fn each_once<'a, T: PartialEq>(all: impl Iterator<Item = (T, &'a Word<'a>)>) -> Vec<(T, String)> {
    let mut found: Vec<(T, String)> = Vec::new();
    for (one, word) in all {
        if found.len() < MOST_FOUND && found.iter().all(|(other, _)| *other != one) {
            found.push((one, word.context()));
        }
    }
    found
}

/// Also in `IP:198.51.100.44`, `host[198.51.100.44]` and `http://198.51.100.44/`.
fn address_in(word: &str) -> Option<(IpAddr, Option<u16>)> {
    let word = word.trim_end_matches(['.', ':', '!', '?', ')']).trim_start_matches('(').replace("[.]", ".");
    let unlabelled = word.split_once(':').filter(|(_, rest)| rest.contains('.')).map(|(_, rest)| rest);
    let mut pieces = [word.as_str()].into_iter().chain(unlabelled).chain(word.split(['[', ']', '(', ')', '/', '@']));
    let may_be_one = |piece: &str| piece.contains(['.', ':']) && piece.contains(|letter: char| letter.is_ascii_digit());
    pieces
        .find_map(|piece| may_be_one(piece).then(|| Subject::address(piece).ok())?)
        .map(|target| (target.address, target.port))
}

/// The longest run of words around a time of day that is written as a whole time. A zone on the next line counts.
fn time_around(words: &[Word], clock: usize) -> Option<String> {
    let written = |first: usize, last: usize| {
        let text = Vec::from_iter(words[first..=last].iter().map(|word| word.text)).join(" ");
        let text = text.trim_end_matches(['.', ':', '!', '?', '-', ' ']).trim_start_matches([':', '-', ' ']);
        let is_paired = text.contains('(') && text.contains(')') && !text.starts_with('(');
        (if is_paired { text } else { text.trim_matches(['(', ')']) }).trim_matches(['[', ']']).to_owned()
    };
    let is_on_its_line = |&first: &usize| std::ptr::eq(words[first].line, words[clock].line);
    let firsts = (clock.saturating_sub(WORDS_AROUND_CLOCK)..=clock).filter(is_on_its_line);
    let runs = firsts
        .flat_map(|first| (clock..words.len().min(clock + WORDS_AROUND_CLOCK + 1)).map(move |last| (first, last)));
    let whole = runs.filter(|&(first, last)| typed::shape(&written(first, last)) == Some(Shape::Whole));
    let (mut first, mut last) = whole.max_by_key(|&(first, last)| last - first)?;
    // `at` before a time, and a word after its offset, are read over and add nothing.
    let meaning = |first, last| typed::recorded(&written(first, last), None).ok();
    first += usize::from(["at", "of"].contains(&words[first].text));
    while last > clock && words[last].text.starts_with(char::is_alphabetic) && meaning(first, last).is_some() {
        if meaning(first, last - 1) != meaning(first, last) {
            break;
        }
        last -= 1;
    }
    Some(written(first, last))
}
