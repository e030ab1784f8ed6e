//! Notices as one table, with a row for each incident.

use super::columns::{Chosen, Columns};
use super::options::Options;
use super::question::{Entry, Question};
use super::questions::Questions;
use crate::notice::{Incident, Notice};
use crate::table::Row;
use anyhow::{Result, anyhow};
use std::iter::once;

pub(super) const NAMES: [&str; 9] =
    ["notice", "from", "subject", "kind", "reference", "ip", "port", "protocol", "timestamp"];

/// Each of a mail's rows repeats its sender and subject.
const HEADER_LETTERS: usize = 200;

pub(super) fn columns() -> Columns {
    let [ip_column, port_column, protocol_column, time_column] =
        ["ip", "port", "protocol", "timestamp"].map(|name| NAMES.iter().position(|&other| other == name));
    let chosen = Chosen { ip_column, time_column, port_column, protocol_column, ..Chosen::default() };
    Columns { chosen, ..Columns::default() }
}

/// Each notice has a row at least, so that none is passed over unseen.
pub(super) fn entries(notices: Vec<Notice>, options: Options) -> impl Iterator<Item = Entry> + Send {
    let entries = notices.into_iter().flat_map(move |notice| of_notice(notice, options.clone()));
    entries.zip(1..).map(|(entry, line)| Entry { row: Row { line, ..entry.row }, ..entry })
}

/// An incident, with its question where a table's columns have already given it.
type Asked = (Incident, Option<Result<Question>>);

fn of_notice(mut notice: Notice, options: Options) -> impl Iterator<Item = Entry> + Send {
    let names: Vec<String> = notice.sheets.iter().map(|(name, _)| name.clone()).collect();
    let of_table: Box<dyn Iterator<Item = Asked> + Send> = match Questions::choose(&mut notice.sheets, &options) {
        Ok(Some((place, table))) => match table.columns.doubts.first() {
            Some(doubt) => Box::new(once(failed(&names[place], doubt.clone().into()))),
            None => Box::new(of_table(names[place].clone(), table)),
        },
        Ok(None) if notice.incidents.is_empty() => {
            let why = "it has no ACNS, ARF or X-ARF notice, and no table. Read it, and ask about its address and time";
            Box::new(once(failed("", anyhow!(why))))
        }
        Ok(None) => Box::new(std::iter::empty()),
        Err(doubt) => Box::new(once(failed("", doubt.into()))),
    };
    let cut = |text: &str| String::from_iter(text.chars().take(HEADER_LETTERS));
    let [place, from, subject] = [&notice.place, &notice.from, &notice.subject].map(|text| cut(text));
    let columns = columns();
    notice.incidents.into_iter().map(|incident| (incident, None)).chain(of_table).map(move |(incident, question)| {
        let Incident { kind, reference, address, port, protocol, time, fault } = incident;
        let cells = [&place, &from, &subject, kind, &reference, &address, &port, &protocol, &time];
        let row = Row { cells: cells.into_iter().collect(), line: 0 };
        let question = fault.map(|fault| Err(anyhow!(fault))).or(question);
        Entry { question: question.unwrap_or_else(|| Question::of_row(&row, &columns, &options)), row }
    })
}

fn of_table(name: String, table: Questions) -> impl Iterator<Item = Asked> + Send {
    let columns = table.columns.clone();
    table.scan(false, move |has_failed, entry| {
        let Entry { row, question } = match entry {
            _ if *has_failed => return None,
            Ok(entry) => entry,
            Err(fault) => {
                *has_failed = true;
                return Some(failed(&name, fault.into()));
            }
        };
        let cell = |column: Option<usize>| column.map(|column| row.text(column).into()).unwrap_or_default();
        let time = columns.of_time().map(|column| cell(Some(column))).chain(columns.zone_in_name.clone());
        let incident = Incident {
            kind: "table",
            reference: format!("{name} line {}", row.line),
            address: cell(columns.chosen.ip_column),
            port: cell(columns.chosen.port_column),
            protocol: cell(columns.chosen.protocol_column),
            time: Vec::<String>::from_iter(time).join(" "),
            fault: None,
        };
        Some((incident, Some(question)))
    })
}

fn failed(name: &str, why: anyhow::Error) -> Asked {
    (Incident { reference: name.into(), ..Incident::default() }, Some(Err(why)))
}
