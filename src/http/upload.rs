//! Bulk lookup of an uploaded table.

use super::audit::{Asked, Asker};
use super::failure::Failure;
use super::parameters::{self, Format, Parameters};
use super::questions::Refusals;
use super::{App, download, limits};
use crate::lookup::{self, DateOrder, Lookup, Summary, TooManyRows};
use crate::query::{self, When};
use crate::store::Store;
use crate::table::{self, BadTable, Sink};
use crate::time::typed;
use anyhow::{Result, bail};
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use std::io::{self, Cursor, Write};
use std::net::IpAddr;
use std::sync::Arc;
use tokio::runtime::Handle;
use utoipa::IntoParams;

#[derive(Clone, IntoParams)]
#[into_params(parameter_in = Query)]
struct Reading {
    /// The zone of times that have no offset and no zone column. None is ever guessed.
    #[param(value_type = Option<String>)]
    input_zone: Option<jiff::tz::TimeZone>,
    /// How to read a date such as 03/04/2026: `dmy` or `mdy`.
    #[param(value_type = Option<String>, pattern = "^(dmy|mdy)$")]
    date_order: Option<DateOrder>,
    /// The column with the addresses, where its name does not tell.
    ip_column: Option<String>,
    /// The column with the times.
    time_column: Option<String>,
    /// The column with the dates, if they stand apart from the times.
    date_column: Option<String>,
    /// The column with the zones or offsets.
    zone_column: Option<String>,
    /// As for one address.
    #[param(value_type = Option<String>)]
    tolerance: i64,
    /// By default CSV.
    #[param(inline, required = false)]
    format: Format,
    /// A case reference for the audit log.
    #[param(max_length = 200)]
    case: Option<String>,
}

impl Reading {
    fn read(uri: &Uri, app: &App) -> Result<Reading, Failure> {
        let given = Parameters::of(uri, &parameters::names::<Reading>())?;
        let column = |name| given.parsed(name, |column| Ok(column.to_owned()));
        let order = |order: &str| match order.to_ascii_lowercase().as_str() {
            "dmy" => Ok(DateOrder::Dmy),
            "mdy" => Ok(DateOrder::Mdy),
            _ => bail!("write dmy or mdy"),
        };
        Ok(Reading {
            input_zone: given.zone("input_zone")?,
            date_order: given.parsed("date_order", order)?,
            ip_column: column("ip_column")?,
            time_column: column("time_column")?,
            date_column: column("date_column")?,
            zone_column: column("zone_column")?,
            tolerance: given.parsed("tolerance", typed::length)?.unwrap_or(app.answering.tolerance),
            format: given.format()?.unwrap_or(Format::Csv),
            case: given.case()?,
        })
    }
}

/// Answer a table of addresses and times
///
/// The body is the file as a spreadsheet saves it. The same rows come back in the same order, with
/// the answers in added columns. The header `Leasedex-Summary` counts the verdicts, as JSON.
#[utoipa::path(post, path = "/api/v1/lookup", security(("token" = [])), params(Reading),
    request_body(content = String, content_type = "text/csv", example = "ip,time\n198.51.100.44,2011-06-17T06:30:00Z\n"),
    responses(
        (status = 200, description = "The rows", content((String = "text/csv"), (serde_json::Value = "application/json"))),
        (status = 413, description = "The table is too large", body = Failure),
        (status = 415, description = "The body is a form, not the file itself", body = Failure),
        Refusals))]
pub async fn lookup(State(app): State<Arc<App>>, asker: Asker, request: Request) -> Result<Response, Failure> {
    let reading = Reading::read(request.uri(), &app)?;
    check_headers(&request)?;
    let permit = Arc::new(app.wide_questions.clone().acquire_owned().await);
    let file = Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        status => Failure::new(status, rejection.body_text()),
    })?;
    let answered = app.database.read(|store| {
        let (file, reading, answering, permit) = (file.clone(), reading.clone(), app.answering.clone(), permit.clone());
        // On its own thread, or seconds of work would hold up single questions. A thread cannot be cancelled,
        // so it holds the permit: otherwise clients that hang up could start any number of them.
        let work = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            Handle::current().block_on(answer(&store, file, reading, answering))
        });
        async { work.await? }
    });
    let Answered { rows, summary, questions } = answered.await??;
    let tolerance = reading.tolerance;
    let asked =
        |&(address, when): &(IpAddr, When)| Asked { kind: "lookup", value: address.to_string(), when, tolerance };
    app.auditor.record(&asker, reading.case.as_deref(), questions.iter().map(asked)).await?;
    // A header cannot carry the text of a cell, and the rows have it.
    let counts = serde_json::to_string(&Summary { first_error: None, ..summary }).map_err(anyhow::Error::new)?;
    let body = match reading.format {
        Format::Csv => download::csv_file("answers.csv", rows),
        Format::Json => ([(header::CONTENT_TYPE, "application/json")], rows).into_response(),
    };
    Ok(([("leasedex-summary", counts)], body).into_response())
}

fn check_headers(request: &Request) -> Result<(), Failure> {
    let value = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if value(header::CONTENT_TYPE).starts_with("multipart/") {
        let advice = "send the file itself as the body, as `curl --data-binary @FILE` does";
        Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice))
    } else if value(header::CONTENT_LENGTH).parse().is_ok_and(|length: usize| length > limits::UPLOAD_BYTES) {
        Err(too_large())
    } else {
        Ok(())
    }
}

fn too_large() -> Failure {
    let (upload, answer) = (limits::UPLOAD_BYTES >> 20, limits::UPLOAD_ANSWER_BYTES >> 20);
    let error =
        format!("the table is over {upload} MiB, or its answer over {answer}. Split it, or use `leasedex lookup`");
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, error)
}

struct Answered {
    rows: Vec<u8>,
    summary: Summary,
    questions: Vec<(IpAddr, When)>,
}

/// The inner error is the table's fault.
async fn answer(
    store: &Store,
    file: Bytes,
    reading: Reading,
    answering: query::Options,
) -> Result<Result<Answered, Failure>> {
    let Reading { input_zone, date_order, ip_column, time_column, date_column, zone_column, .. } = reading;
    let (max_rows, is_upload) = (Some(limits::UPLOAD_ROWS), true);
    let options = lookup::Options {
        input_zone,
        date_order,
        ip_column,
        time_column,
        date_column,
        zone_column,
        max_rows,
        is_upload,
    };
    let answering = query::Options { tolerance: reading.tolerance, ..answering };
    let (mut rows, mut questions) = (Bounded::default(), Vec::new());
    let answered = async {
        let mut sink: Box<dyn Sink> = match reading.format {
            Format::Csv => Box::new(table::Csv::new(&mut rows, b',')),
            Format::Json => Box::new(table::Json::new(&mut rows)),
        };
        let note = |asked: &[_]| {
            questions.extend_from_slice(asked);
            Ok(())
        };
        Lookup::open(Cursor::new(file), options)?.answer(store, &answering, &mut *sink, note).await
    };
    match answered.await {
        _ if rows.is_full => Ok(Err(too_large())),
        Ok(summary) => Ok(Ok(Answered { rows: rows.bytes, summary, questions })),
        Err(error) if error.is::<BadTable>() => Ok(Err(Failure::bad_request(error))),
        Err(error) if error.is::<TooManyRows>() => Ok(Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, error))),
        Err(error) => Err(error),
    }
}

/// JSON repeats the header on every row, so a small table can have a vast answer.
#[derive(Default)]
struct Bounded {
    bytes: Vec<u8>,
    is_full: bool,
}

impl Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.is_full |= self.bytes.len() + more.len() > limits::UPLOAD_ANSWER_BYTES;
        if self.is_full { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(more) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
