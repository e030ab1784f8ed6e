//! Keeping a cell from turning into a formula in a spreadsheet.

use std::borrow::Cow;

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
