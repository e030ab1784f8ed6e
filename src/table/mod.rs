//! Tables as spreadsheets and databases save them, and as people open them.

mod fault;
mod formula;
mod lines;
mod read;
mod row;
mod sheet;
mod sink;
mod workbook;

pub use fault::{Allowance, BadTable, TooLarge};
pub use formula::as_text;
pub use read::{Quoting, Start, Table};
pub use row::{Row, decoded, trimmed, words};
pub use sheet::{Rows, Sheet};
pub use sink::{Csv, Json, ROW_NUMBER, Sink, keys, separator, write_csv};
pub use workbook::{Xlsx, read_workbook};
