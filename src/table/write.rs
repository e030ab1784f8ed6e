//! Writing CSV in which no cell turns into a formula.

use super::{Csv, Sink};
use anyhow::Result;
use std::borrow::Cow;
use std::io;

/// A cell that a spreadsheet would run gets a `'` before it. Numbers and offsets such as `+02:00` are safe.
pub fn as_text(cell: &str) -> Cow<'_, str> {
    let start = cell.trim_start_matches(' ');
    let is_number =
        start.starts_with(['+', '-']) && start[1..].bytes().all(|byte| byte.is_ascii_digit() || b".:".contains(&byte));
    if start.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

/// A missing cell is an empty one.
pub fn write_csv<R: AsRef<[Option<String>]>>(
    out: impl io::Write + Send,
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> Result<()> {
    let mut out = Csv::new(out, b',');
    out.header(&Vec::from_iter(header.iter().map(|name| name.as_bytes())))?;
    for row in rows {
        out.row(&Vec::from_iter(row.as_ref().iter().map(|cell| cell.as_deref().unwrap_or_default().as_bytes())))?;
    }
    out.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay() {
        for formula in ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", " =1", "\t=1"] {
            assert_eq!(as_text(formula), format!("'{formula}"));
        }
        for plain in ["CN-1", "-", "-5", "+02:00", "a=b", ""] {
            assert_eq!(as_text(plain), plain);
        }
    }
}
