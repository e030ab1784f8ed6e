//! Tables as spreadsheets and databases save them, and as people open them.

mod read;
mod sink;
mod write;

pub use read::{BadTable, Quoting, Row, Start, Table, trimmed, words};
pub use sink::{Csv, Json, Sink};
pub use write::{as_text, write_csv};
