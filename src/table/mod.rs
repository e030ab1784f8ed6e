//! Tables that people open in spreadsheets.

mod write;

pub use write::{as_text, write_csv};
