//! How a file would be read, for a person to check before anything is asked.

use super::file::{File, Kind};
use super::options::{DateOrder, Doubt, Options, PerColumn, Setting};
use super::question::Entry;
use super::{moment, prose};
use crate::lease::Protocol;
use crate::shown::Utc;
use crate::{table, time};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeSet;
use std::io::Read;
use utoipa::ToSchema;

const ROWS: usize = 20;

#[derive(Serialize, ToSchema)]
pub struct Preview {
    kind: Kind,
    /// Which columns are read, in words. Null while there is a problem.
    described: Option<String>,
    /// Why a lookup would be refused.
    problem: Option<String>,
    /// The parameters that would settle the problem, or the errors of the rows and times below.
    needs: BTreeSet<Setting>,
    /// The sheets of a workbook, or the files attached to a mail that has several.
    sheets: Vec<String>,
    /// The number of the one that is read, from 1.
    sheet: Option<usize>,
    /// The names of the columns, as the keys of a JSON answer have them.
    columns: Vec<String>,
    /// The numbers of the columns that are read, from 1. Null for none, or for one in doubt.
    #[schema(inline)]
    chosen: PerColumn<Number>,
    /// The zone that the header names, as in `Time (UTC)`.
    header_zone: Option<String>,
    input_zone: Option<String>,
    date_order: Option<DateOrder>,
    /// The first 20.
    rows: Vec<PreviewRow>,
    /// What free text has, for a person to choose from.
    found: Option<Found>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ColumnNumber)]
struct Number(Option<usize>);

#[derive(Serialize, ToSchema)]
struct PreviewRow {
    row_number: u64,
    cells: Vec<String>,
    ip: Option<String>,
    port: Option<u16>,
    protocol: Option<&'static str>,
    time_utc: Option<Utc>,
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = FoundInText)]
struct Found {
    addresses: Vec<FoundAddress>,
    times: Vec<FoundTime>,
}

#[derive(Serialize, ToSchema)]
struct FoundAddress {
    ip: String,
    port: Option<u16>,
    /// The line that it stands in.
    context: String,
}

#[derive(Serialize, ToSchema)]
struct FoundTime {
    text: String,
    time_utc: Option<Utc>,
    error: Option<String>,
    /// The line that it stands in.
    context: String,
}

impl Preview {
    pub fn of(file: impl Read + Send + 'static, options: &Options) -> Result<Preview> {
        let File { kind, sheets, sheet, names, columns, described, entries, prose } = File::open(file, options)?;
        let mut needs: BTreeSet<Setting> = columns.doubts.iter().filter_map(|doubt| doubt.needs).collect();
        let mut said = |error: &anyhow::Error| {
            needs.extend(error.downcast_ref::<Doubt>().and_then(|doubt| doubt.needs));
            error.to_string()
        };
        let mut problem = columns.doubts.first().map(Doubt::to_string);
        let mut rows = Vec::new();
        for entry in entries.take(ROWS) {
            let Entry { row, question } = match entry {
                Ok(entry) => entry,
                Err(fault) => {
                    problem.get_or_insert(fault.0);
                    break;
                }
            };
            let question = problem.is_none().then_some(question);
            let asked = question.as_ref().and_then(|question| question.as_ref().ok());
            rows.push(PreviewRow {
                row_number: row.line,
                cells: (0..names.len()).map(|column| row.text(column).into()).collect(),
                ip: asked.map(|asked| asked.target.address.to_string()),
                port: asked.and_then(|asked| asked.target.port),
                protocol: asked.and_then(|asked| asked.target.protocol).map(Protocol::name),
                time_utc: asked.map(|asked| Utc(asked.time)),
                error: question.as_ref().and_then(|question| question.as_ref().err()).map(&mut said),
            });
        }
        let found = (kind == Kind::Text).then(|| Found::in_prose(&prose, options, &mut said));
        Ok(Preview {
            kind,
            described: problem.is_none().then_some(described),
            problem,
            needs,
            sheet: sheet.map(|place| place + 1),
            sheets,
            columns: table::keys(&names),
            chosen: columns.chosen.map(|place| Number(place.map(|place| place + 1))),
            header_zone: columns.zone_in_name,
            input_zone: options.input_zone.as_ref().map(time::zone_name),
            date_order: options.date_order,
            rows,
            found,
        })
    }
}

impl Found {
    fn in_prose(prose: &str, options: &Options, mut said: impl FnMut(&anyhow::Error) -> String) -> Found {
        let words = prose::words(prose);
        let address =
            |((ip, port), context): ((std::net::IpAddr, _), _)| FoundAddress { ip: ip.to_string(), port, context };
        let time = |(text, context): (String, _)| {
            let read = moment::of_text(&text, options);
            FoundTime { error: read.as_ref().err().map(&mut said), time_utc: read.ok().map(Utc), text, context }
        };
        Found {
            addresses: prose::addresses(&words).into_iter().map(address).collect(),
            times: prose::times(&words).into_iter().map(time).collect(),
        }
    }
}
