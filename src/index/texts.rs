//! The bytes of a window's distinct messages, and finding a line's among them.
//!
//! Over half of a message is its *terms*: the keywords, duration and types between the circuit and the MAC.
//! Few of those differ, so each is kept once.

use super::slots::{CACHE_LINE, Slots, hash, prefetch};
use std::ops::Range;

/// Text is kept in pages, so that little is copied to make room. The allocator rounds smaller ones up.
const PAGE: usize = 1 << 22;
/// Before each text stand its label, the number of its terms, and the lengths before and after those.
const HEAD: usize = 14;
pub(super) const LABEL_BITS: u32 = 48;
/// How many lines can be looked ahead at.
const HINTS: usize = 16;

#[derive(Default)]
pub(super) struct Texts {
    /// Offsets into the pages.
    table: Slots,
    pages: Vec<Vec<u8>>,
    term_numbers: Slots,
    terms: Vec<Box<[u8]>>,
    term_bytes: usize,
    /// For the lines to come, the text that each probably has.
    hints: [Option<u32>; HINTS],
}

impl Texts {
    /// Prepares to find the message of this `line`, and of a later one, by their hashes. Says whether it seems known.
    #[inline]
    pub fn look_ahead(&mut self, line: usize, hash: u32, later_hash: u32) -> bool {
        self.table.prefetch(later_hash);
        self.hints[line % HINTS] = self.table.guess(hash);
        self.hints[line % HINTS].inspect(|&offset| self.prefetch(offset)).is_some()
    }

    #[inline]
    pub fn prefetch(&self, offset: u32) {
        let (page, start) = (&self.pages[offset as usize / PAGE], offset as usize % PAGE);
        [0, CACHE_LINE - 1].into_iter().for_each(|at| prefetch(page, start + at));
    }

    /// The label of the text that is `body`.
    #[inline]
    pub fn find(&self, line: usize, body: &[u8], hash: u32) -> Option<u64> {
        self.hints[line % HINTS].and_then(|offset| self.label_if(offset, body)).or_else(|| self.search(body, hash))
    }

    #[inline(never)]
    fn search(&self, body: &[u8], hash: u32) -> Option<u64> {
        self.label_if(self.table.find(hash, |offset| self.label_if(offset, body).is_some())?, body)
    }

    #[inline(always)]
    fn label_if(&self, offset: u32, body: &[u8]) -> Option<u64> {
        let (label, [before, terms, after]) = self.at(offset);
        (strip(strip(strip(body, before)?, terms)?, after)?.is_empty()).then_some(label)
    }

    /// A text's label, and its bytes in three parts.
    #[inline(always)]
    pub fn at(&self, offset: u32) -> (u64, [&[u8]; 3]) {
        let entry = &self.pages[offset as usize / PAGE][offset as usize % PAGE..];
        let (&[a, b, c, d, e, f, t0, t1, t2, t3, b0, b1, a0, a1], text) =
            entry.split_first_chunk::<HEAD>().expect("an offset is that of a text");
        let (before, text) = text.split_at(u16::from_le_bytes([b0, b1]).into());
        let after = &text[..u16::from_le_bytes([a0, a1]).into()];
        let terms = &self.terms[u32::from_le_bytes([t0, t1, t2, t3]) as usize];
        (u64::from_le_bytes([a, b, c, d, e, f, 0, 0]), [before, terms, after])
    }

    /// Keeps a body whose terms stand at `terms`, and returns its offset.
    pub fn insert(&mut self, body: &[u8], hash: u32, terms: Range<usize>, label: u64) -> u32 {
        let (before, after, terms) = (&body[..terms.start], &body[terms.end..], self.number(&body[terms]));
        if self.pages.last().is_none_or(|page| page.len() + HEAD + body.len() > PAGE) {
            self.pages.push(Vec::with_capacity(if self.pages.is_empty() { 0 } else { PAGE }));
        }
        let last = self.pages.len() - 1;
        let (offset, page) = ((last * PAGE + self.pages[last].len()) as u32, &mut self.pages[last]);
        let length = |part: &[u8]| u16::try_from(part.len()).expect("it is part of a line").to_le_bytes();
        page.extend_from_slice(&label.to_le_bytes()[..LABEL_BITS as usize / 8]);
        page.extend_from_slice(&terms.to_le_bytes());
        page.extend_from_slice([length(before), length(after)].as_flattened());
        page.extend_from_slice(before);
        page.extend_from_slice(after);
        self.table.insert(hash, offset);
        offset
    }

    fn number(&mut self, terms: &[u8]) -> u32 {
        let hash = hash(terms);
        self.term_numbers.find(hash, |number| *self.terms[number as usize] == *terms).unwrap_or_else(|| {
            self.term_numbers.insert(hash, self.terms.len() as u32);
            self.terms.push(terms.into());
            self.term_bytes += terms.len() + 3 * size_of::<Box<[u8]>>();
            self.terms.len() as u32 - 1
        })
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.table.used()
    }

    /// Roughly the memory in use.
    #[inline]
    pub fn bytes(&self) -> usize {
        let text = self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len());
        text + self.term_bytes + self.table.bytes() + self.term_numbers.bytes()
    }
}

/// `strip_prefix` without a call, which would cost more than comparing so few bytes.
#[inline(always)]
pub(super) fn strip<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    let is_same = match (start.last_chunk::<16>(), prefix.last_chunk::<16>()) {
        (Some(ours), Some(theirs)) => {
            ours == theirs && start.as_chunks::<16>().0.iter().zip(prefix.as_chunks::<16>().0).all(|(a, b)| a == b)
        }
        _ => start == prefix,
    };
    is_same.then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_only_by_all_its_bytes() {
        let body: Vec<u8> = (0..120).collect();
        for terms in [0..0, 3..20, 16..48, 25..100, 40..120] {
            let mut texts = Texts::default();
            let offset = texts.insert(&body, 7, terms, (1 << LABEL_BITS) - 1);
            texts.look_ahead(0, 7, 7);
            assert_eq!(texts.at(offset).1.concat(), body);
            for line in [0, 1] {
                assert_eq!(texts.find(line, &body, 7), Some((1 << LABEL_BITS) - 1));
                assert_eq!(texts.find(line, &[&body[..], b" "].concat(), 7), None);
                for place in 0..body.len() {
                    let mut other = body.clone();
                    other[place] ^= 128;
                    assert_eq!([texts.find(line, &other, 7), texts.find(line, &body[..place], 7)], [None, None]);
                }
            }
        }
    }
}
