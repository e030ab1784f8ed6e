//! Writing CSV in which no cell turns into a formula.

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
    out: impl io::Write,
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> csv::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    out.write_record(header)?;
    for row in rows {
        for cell in row.as_ref() {
            out.write_field(as_text(cell.as_deref().unwrap_or_default()).as_bytes())?;
        }
        out.write_record(None::<&[u8]>)?;
    }
    Ok(out.flush()?)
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
