//! Reading the table, as CSV or a workbook.

use super::contract::{Contract, Names};
use crate::lease::{MAX_VALUE, MISSING, text};
use crate::lookup::{DateOrder, in_order};
use crate::notice;
use crate::table::{Row, words};
use crate::time::typed::{self, Ambiguity};
use crate::time::{self, Span};
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use std::io::Read;

/// The names that each column may have, with their words joined. Messages use the first.
const NAMES: [&[&str]; 6] = [
    &["customer", "customerid", "customernumber", "customerno", "customerref", "customerreference"],
    &["circuit", "circuitid", "circuitnumber"],
    &["node", "remoteid"],
    &["user", "username"],
    &["from", "validfrom", "start", "startdate"],
    &["until", "validuntil", "to", "validto", "stop", "end", "enddate"],
];
const NEEDED: &str = "It needs the columns `customer`, `from`, `until`, and any of `circuit`, `node` and `user`";

/// So many bad rows are named, and the rest counted.
const NAMED: usize = 20;

pub struct ReadOptions {
    /// The zone of dates, and of times without an offset.
    pub input_zone: Option<TimeZone>,
    pub date_order: Option<DateOrder>,
}

/// All rows or none: one that was left out might be the one that contradicts another.
pub fn read(file: impl Read + Send + 'static, options: &ReadOptions) -> Result<Vec<Contract>> {
    let notices = notice::read(file, false)?;
    if let Some(fault) = notices.iter().flat_map(|notice| &notice.incidents).find_map(|it| it.fault.clone()) {
        bail!(fault);
    }
    let mut tables = notices.into_iter().flat_map(|notice| notice.sheets).filter_map(|(_, sheet)| {
        let (separator, header) = sheet.first_rows().into_iter().find(|(_, row)| is_header(row))?;
        Some((sheet.rows(separator, &header, true), header))
    });
    let (rows, header) = tables.next().with_context(|| format!("this is no table of customers. {NEEDED}"))?;
    ensure!(tables.next().is_none(), "the file has several tables of customers. Join them into one");
    let (layout, mut contracts, mut bad) = (Layout::of(&header, options)?, Vec::new(), 0);
    for row in rows {
        let row = row?;
        match layout.contract(&row) {
            Ok(contract) => contracts.push(contract),
            Err(_) if row.is_comment() => {}
            Err(cause) => {
                bad += 1;
                if bad <= NAMED {
                    tracing::warn!("line {}: {cause}", row.line);
                }
            }
        }
    }
    ensure!(bad == 0, "{bad} of {} rows cannot be read. Correct or remove them", bad + contracts.len());
    ensure!(!contracts.is_empty(), "the table has no rows. To be without one, run `leasedex customers remove`");
    Ok(contracts)
}

fn columns_named(header: &Row, names: &[&str]) -> Vec<usize> {
    (0..header.width()).filter(|&column| names.contains(&&*words(&header.text(column)).concat())).collect()
}

fn is_header(row: &Row) -> bool {
    NAMES.iter().filter(|names| !columns_named(row, names).is_empty()).count() >= 3
}

struct Layout<'a> {
    /// Where each of [`NAMES`] stands.
    columns: [Option<usize>; 6],
    width: usize,
    options: &'a ReadOptions,
}

impl<'a> Layout<'a> {
    fn of(header: &Row, options: &'a ReadOptions) -> Result<Self> {
        let found = NAMES.map(|names| columns_named(header, names));
        for (columns, names) in found.iter().zip(NAMES) {
            if let [one, other, ..] = columns[..] {
                let [one, other] = [one, other].map(|column| text::excerpt(&header.text(column)));
                bail!("both `{one}` and `{other}` may be the column `{}`. Rename one", names[0]);
            }
        }
        let columns @ [customer, circuit, node, user, from, until] = found.map(|columns| columns.first().copied());
        let has_all = [customer, circuit.or(node).or(user), from, until].iter().all(Option::is_some);
        ensure!(has_all, "the header lacks a column. {NEEDED}");
        Ok(Layout { columns, width: header.width(), options })
    }

    fn contract(&self, row: &Row) -> Result<Contract> {
        ensure!(row.width() <= self.width, "the row has {} cells and the header {}", row.width(), self.width);
        let cell = |column: Option<usize>| {
            let cell = row.text(column?);
            (!["", MISSING, "NULL", "\\N"].contains(&&*cell)).then_some(cell)
        };
        let [customer, circuit, node, user, from, until] = self.columns.map(cell);
        let [customer, circuit, node, user] = [customer, circuit, node, user].map(|it| it.as_deref().map(name));
        let names = Names { circuit: circuit.transpose()?, node: node.transpose()?, user: user.transpose()? };
        ensure!(names.own_keys().next().is_some(), "the row has no circuit, node or user");
        let from = self.span(&from.context("`from` is empty")?)?.from;
        // As databases write a time that never comes.
        let until = until.filter(|until| until != "infinity" && !is_in_year_9999(until));
        let span = Span::between(Some(from), until.map(|until| self.span(&until)).transpose()?.map(|span| span.to));
        ensure!(span.from <= span.to, "the row ends before it begins");
        Ok(Contract { customer: customer.context("the customer is empty")??, names, span })
    }

    /// A second, or the whole of a day.
    fn span(&self, cell: &str) -> Result<Span> {
        let (cell, zone) = (in_order(cell, self.options.date_order), self.options.input_zone.as_ref());
        let span = typed::span(&cell, zone, time::now()).map_err(|error| match Ambiguity::of(&error) {
            Some(Ambiguity::NoZone) => anyhow!("{error}. Give the table's with --input-zone"),
            Some(Ambiguity::DateOrder(_)) => anyhow!("{error}, or give --date-order"),
            _ => error,
        })?;
        let is_fixed = typed::span(&cell, zone, 0).is_ok_and(|other| other == span);
        ensure!(is_fixed, "`{}` counts from when it was written. Write the date", text::excerpt(&cell));
        Ok(span)
    }
}

fn is_in_year_9999(time: &str) -> bool {
    time.contains(['-', '/', '.']) && time.split(['-', '/', '.', ' ']).take(3).any(|part| part == "9999")
}

fn name(cell: &str) -> Result<String> {
    ensure!(cell.len() <= 3 * MAX_VALUE, "`{}` is too long", text::excerpt(cell));
    let is_rounded = cell.contains("E+") && cell.replace(',', ".").parse::<f64>().is_ok();
    ensure!(!is_rounded, "a spreadsheet has rounded a number to `{cell}`");
    Ok(text::shown_bytes(cell.as_bytes()))
}
