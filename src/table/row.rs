//! A row, and the text of its cells.

use crate::query::{Subject, Target};
use csv::ByteRecord;
use encoding_rs::WINDOWS_1252;
use std::borrow::Cow;
use std::net::IpAddr;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub cells: ByteRecord,
    /// The line on which it starts, or its row in a workbook.
    pub line: u64,
}

impl Row {
    /// A cell without the white space around it. One that the row lacks is empty.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        match decoded(self.cells.get(column).unwrap_or_default()) {
            Cow::Borrowed(text) => trimmed(text).into(),
            Cow::Owned(text) => trimmed(&text).to_owned().into(),
        }
    }

    /// A cell as an address, in any way that one is pasted.
    pub fn address(&self, column: usize) -> anyhow::Result<Target> {
        let text = self.text(column);
        anyhow::ensure!(!text.is_empty(), "the address is empty");
        text.parse().map(|plain: IpAddr| plain.to_canonical().into()).or_else(|_| Subject::address(&text))
    }

    /// Whether it has an address in a cell of its own, and more beside it.
    pub fn has_address(&self) -> bool {
        let width = self.width();
        width > 1 && (0..width).any(|column| self.text(column).contains(['.', ':']) && self.address(column).is_ok())
    }

    /// `#4711` and a lone `#` beside other cells are no comments, but a ticket and the name of its column.
    pub fn is_comment(&self) -> bool {
        self.text(0).strip_prefix('#').is_some_and(|rest| rest.starts_with([' ', '#']) || self.width() == 1)
    }

    /// The number of cells, less the empty ones at the end.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.text(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether it is empty, a rule under a header, or psql's count of rows.
    pub(super) fn is_filler(&self) -> bool {
        let is_count = |cell: &[u8]| cell.starts_with(b"(") && (cell.ends_with(b" rows)") || cell == b"(1 row)");
        let bytes = self.cells.as_slice();
        bytes.iter().all(|byte| b" \t-+=:`\0\x1a".contains(byte)) || is_count(bytes)
    }

    pub(super) fn is_left_out(&self, header: Option<&Row>) -> bool {
        self.is_filler() || header.is_some_and(|header| self.is_same(header))
    }

    fn is_same(&self, other: &Row) -> bool {
        let bare = |row: &'_ Row| row.cells.as_slice().len();
        bare(self).abs_diff(bare(other)) <= 3 && (0..other.cells.len()).all(|at| self.text(at) == other.text(at))
    }
}

/// What is not UTF-8 is taken for Windows-1252, in which Excel saves CSV.
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

/// Without white space, seen or unseen, at either end.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}'))
}

/// The words of a column's name, in lower case: `SourceIP (v4)` has `source`, `ip` and `v4`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut before = ' ';
    for letter in name.chars() {
        if before.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        before = letter;
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect()
}
