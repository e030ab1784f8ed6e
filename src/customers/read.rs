//! Reading the table, as CSV or a workbook.

use super::contract::{Contract, Names};
use crate::lease::{MAX_VALUE, MISSING, text};
use crate::lookup::{DateOrder, in_order};
use crate::notice;
use crate::table::{Row, Sheet, words};
use crate::time::typed::{self, Ambiguity};
use crate::time::{self, Span};
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use std::io::Read;

/// The names that each column may have, with their words joined. Messages use the first.
const NAMES: [&[&str]; 6] = [
    &["customer", "customerid", "customernumber", "customerno", "customerref", "customerreference"],
    &["circuit", "circuitid", "circuitnumber", "circuitname", "agentcircuitid"],
    &["node", "nodeid", "nodename", "remoteid", "agentremoteid"],
    &["user", "username", "userid", "login", "loginid", "loginname"],
    &["from", "validfrom", "start", "startdate"],
    &["until", "validuntil", "to", "validto", "stop", "end", "enddate"],
];
/// Words by which a column of another name may be the circuit, the node or the user.
const SIGNS: [&[&str]; 3] = [
    &["circuit", "port", "interface"],
    &["node", "remote", "nas", "olt", "dslam", "bng", "bras", "cmts", "switch", "relay"],
    &["user", "login"],
];
/// As a circuit or a user: all that is behind the row's node.
const ANY: &str = "*";
const NEEDED: &str = "It needs the columns `customer`, `from`, `until`, and any of `circuit`, `node` and `user`";

/// So many bad rows are named, and the rest counted.
const NAMED: usize = 20;

pub struct ReadOptions {
    /// The zone of dates, and of times without an offset.
    pub input_zone: Option<TimeZone>,
    pub date_order: Option<DateOrder>,
}

pub struct Table {
    pub contracts: Vec<Contract>,
    /// The names of the columns that were not read.
    pub ignored: Vec<String>,
}

/// All rows or none: one that was left out might be the one that contradicts another.
pub fn read(file: impl Read + Send + 'static, options: &ReadOptions) -> Result<Table> {
    let notices = notice::read(file, false)?;
    if let Some(fault) = notices.iter().flat_map(|notice| &notice.incidents).find_map(|it| it.fault.clone()) {
        bail!(fault);
    }
    let mut tables = notices.into_iter().flat_map(|notice| notice.sheets).filter_map(|(_, sheet)| {
        let (separator, header) = sheet.first_rows().into_iter().find(|(_, row)| is_header(row))?;
        let is_text = matches!(sheet, Sheet::Text(_));
        Some((sheet.rows(separator, &header, true), header, is_text))
    });
    let (rows, header, is_text) = tables.next().with_context(|| format!("this is no table of customers. {NEEDED}"))?;
    ensure!(tables.next().is_none(), "the file has several tables of customers. Join them into one");
    let (layout, mut contracts, mut bad) = (Layout::of(&header, is_text, options)?, Vec::new(), 0);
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
    Ok(Table { contracts, ignored: layout.ignored })
}

fn columns_named(header: &Row, names: &[&str]) -> Vec<usize> {
    (0..header.width()).filter(|&column| names.contains(&&*words(&header.text(column)).concat())).collect()
}

fn has_sign(name: &str, signs: &[&str]) -> bool {
    let is_sign = |word: &str| signs.iter().any(|sign| matches!(word.strip_prefix(sign), Some("" | "id" | "name")));
    words(name).iter().any(|word| is_sign(word))
}

fn is_header(row: &Row) -> bool {
    NAMES.iter().filter(|names| !columns_named(row, names).is_empty()).count() >= 3
}

struct Layout<'a> {
    /// Where each of [`NAMES`] stands.
    columns: [Option<usize>; 6],
    ignored: Vec<String>,
    width: usize,
    /// A text writes even its empty cells, and a workbook does not.
    is_text: bool,
    options: &'a ReadOptions,
}

impl<'a> Layout<'a> {
    fn of(header: &Row, is_text: bool, options: &'a ReadOptions) -> Result<Self> {
        let found = NAMES.map(|names| columns_named(header, names));
        for (columns, names) in found.iter().zip(NAMES) {
            if let [one, other, ..] = columns[..] {
                let [one, other] = [one, other].map(|column| text::excerpt(&header.text(column)));
                bail!("both `{one}` and `{other}` may be the column `{}`. Rename one", names[0]);
            }
        }
        let columns @ [customer, circuit, node, user, from, until] = found.map(|columns| columns.first().copied());
        let ignored = (0..header.width()).filter(|&column| !columns.contains(&Some(column)));
        let ignored = Vec::from_iter(ignored.map(|column| header.text(column)).filter(|name| !name.is_empty()));
        // Without that column, a row would be about more holders than its own.
        for ((column, signs), names) in [circuit, node, user].iter().zip(SIGNS).zip(&NAMES[1..]) {
            if let Some(name) = ignored.iter().find(|name| column.is_none() && has_sign(name, signs)) {
                let (name, kind) = (text::excerpt(name), names[0]);
                bail!("`{name}` may be the column `{kind}`. Name it so if it is, or else remove it");
            }
        }
        let ignored = ignored.iter().map(|name| text::excerpt(name).to_string()).collect();
        let has_all = [customer, circuit.or(node).or(user), from, until].iter().all(Option::is_some);
        ensure!(has_all, "the header lacks a column. {NEEDED}");
        Ok(Layout { columns, ignored, width: header.width(), is_text, options })
    }

    fn contract(&self, row: &Row) -> Result<Contract> {
        ensure!(row.width() <= self.width, "the row has {} cells and the header {}", row.width(), self.width);
        let cells = row.cells.len();
        ensure!(!self.is_text || cells >= self.width, "the row is cut off after {cells} of {} cells", self.width);
        let cell = |column: Option<usize>| {
            let cell = row.text(column?);
            (!["", MISSING, "NULL", "\\N"].contains(&&*cell)).then_some(cell)
        };
        let [customer, circuit, node, user, from, until] = self.columns.map(cell);
        let [_, circuit_column, _, user_column, ..] = self.columns;
        ensure!(
            node.is_none() || circuit.is_some() || user.is_some() || circuit_column.or(user_column).is_none(),
            "the row has a node, but no circuit or user. Write `{ANY}` there if all behind the node is this customer's"
        );
        let [circuit, user] = [circuit, user].map(|cell| cell.filter(|cell| cell != ANY));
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
