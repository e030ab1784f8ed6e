//! Tables as spreadsheets and databases save them, and as people open them.

mod formula;
mod read;
mod sink;

pub use formula::as_text;
pub use read::{BadTable, Quoting, Row, Start, Table, trimmed, words};
pub use sink::{Csv, Json, Sink, write_csv};
