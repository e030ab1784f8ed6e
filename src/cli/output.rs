//! Results on standard output, and remarks on standard error.

use crate::lease::MISSING;
use crate::shown::ShownLease;
use crate::table;
use crate::time;
use anyhow::Result;
use comfy_table::{Table, presets};
use jiff::tz::TimeZone;
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// As CSV, or else as a table, which is left out if it has no rows.
pub fn rows<R: AsRef<[Option<String>]>>(
    format: Format,
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> Result<()> {
    if format == Format::Csv {
        return table::write_csv(io::stdout(), header, rows);
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|name| name.to_uppercase()));
    for row in rows {
        table.add_row(row.as_ref().iter().map(|cell| cell.as_deref().unwrap_or(MISSING)));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { Ok(()) } else { line(table.trim_fmt()) }
}

/// A table has its times in `zone`, and leaves out the last columns if no lease has them. CSV has all, in UTC.
pub fn leases(format: Format, leases: &[ShownLease], zone: &TimeZone) -> Result<()> {
    if format == Format::Csv {
        return rows(format, &ShownLease::COLUMNS, leases.iter().map(|lease| lease.cells(time::utc)));
    }
    let has_more = leases.iter().any(|it| it.user.is_some() || it.node.is_some() || it.client_id.is_some());
    let width = ShownLease::COLUMNS.len() - if has_more { 0 } else { 3 };
    let cells = |lease: &ShownLease| {
        let show_time = |at| if lease.open && at == lease.stop.0 { "open".into() } else { time::local(at, zone) };
        lease.cells(show_time)[..width].to_vec()
    };
    rows(format, &ShownLease::COLUMNS[..width], leases.iter().map(cells))
}

pub fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{text}")?)
}

/// On standard error, whose being closed changes no result.
pub fn remark(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{text}");
}
