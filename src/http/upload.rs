//! Bulk lookup of an uploaded file, and its preview.

use super::audit::{Asked, Asker};
use super::failure::Failure;
use super::parameters::{self, Parameters};
use super::questions::Refusals;
use super::{App, download, limits};
use crate::lookup::{self, Choice, DateOrder, Lookup, PerColumn, Preview, Question, Summary};
use crate::query::{self, When};
use crate::store::Store;
use crate::table::{self, BadTable, Sink, TooLarge};
use crate::time::typed;
use anyhow::{Result, bail};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use std::io::{self, Cursor, Write};
use std::sync::Arc;
use tokio::runtime::Handle;
use utoipa::{IntoParams, ToSchema};

const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

#[derive(Clone, Copy, ToSchema)]
#[schema(rename_all = "lowercase")]
enum Format {
    Csv,
    Json,
    Xlsx,
}

#[derive(Clone, IntoParams)]
#[into_params(parameter_in = Query)]
struct Reading {
    /// The zone of times that have no offset and no zone column. None is ever guessed.
    #[param(value_type = Option<String>)]
    input_zone: Option<jiff::tz::TimeZone>,
    /// How to read a date such as 03/04/2026: `dmy` or `mdy`.
    #[param(value_type = Option<String>, pattern = "^(dmy|mdy)$")]
    date_order: Option<DateOrder>,
    /// The column with the addresses: its name, or its number from 1.
    ip_column: Option<String>,
    /// The column with the times.
    time_column: Option<String>,
    /// The column with the dates, if they stand apart from the times, or `none`.
    date_column: Option<String>,
    /// The column with the zones or offsets, or `none`.
    zone_column: Option<String>,
    /// The column with the ports on those addresses, or `none`.
    port_column: Option<String>,
    /// The column that says TCP or UDP, or `none`.
    protocol_column: Option<String>,
    /// The sheet or attachment, where several hold a table: its name, or its number from 1.
    sheet: Option<String>,
    /// As for one address.
    #[param(value_type = Option<String>)]
    tolerance: i64,
    /// Give a row for each customer, with the number of rows that name them.
    #[param(required = false)]
    by_customer: bool,
    /// By default CSV.
    #[param(inline, required = false)]
    format: Format,
    /// Of the CSV that is written: `,` by default, `;`, `|` or `tab`.
    #[param(value_type = Option<String>)]
    separator: u8,
    /// Start the CSV with a BOM if it is all UTF-8, so that Excel reads it as that.
    #[param(required = false)]
    bom: bool,
    /// A case reference for the audit log.
    #[param(max_length = 200)]
    case: Option<String>,
}

impl Reading {
    fn read(uri: &Uri, app: &App) -> Result<Reading, Failure> {
        let given = Parameters::of(uri, &parameters::names::<Reading>())?;
        let choice = |name| given.text(name).filter(|text| !text.is_empty());
        let order = |order: &str| match order.to_ascii_lowercase().as_str() {
            "dmy" => Ok(DateOrder::Dmy),
            "mdy" => Ok(DateOrder::Mdy),
            _ => bail!("write dmy or mdy"),
        };
        let format = |format: &str| match format {
            "csv" => Ok(Format::Csv),
            "json" => Ok(Format::Json),
            "xlsx" => Ok(Format::Xlsx),
            _ => bail!("write csv, json or xlsx"),
        };
        Ok(Reading {
            input_zone: given.zone("input_zone")?,
            date_order: given.parsed("date_order", order)?,
            ip_column: choice("ip_column"),
            time_column: choice("time_column"),
            date_column: choice("date_column"),
            zone_column: choice("zone_column"),
            port_column: choice("port_column"),
            protocol_column: choice("protocol_column"),
            sheet: choice("sheet"),
            tolerance: given.parsed("tolerance", typed::length)?.unwrap_or(app.answering.tolerance),
            format: given.parsed("format", format)?.unwrap_or(Format::Csv),
            separator: given.parsed("separator", table::separator)?.unwrap_or(b','),
            by_customer: given.flag("by_customer")?,
            bom: given.flag("bom")?,
            case: given.case()?,
        })
    }

    fn options(&self) -> lookup::Options {
        let choice = |text: &Option<String>| text.as_deref().map(Choice::from);
        lookup::Options {
            input_zone: self.input_zone.clone(),
            date_order: self.date_order,
            columns: PerColumn {
                ip_column: choice(&self.ip_column),
                time_column: choice(&self.time_column),
                date_column: choice(&self.date_column),
                zone_column: choice(&self.zone_column),
                port_column: choice(&self.port_column),
                protocol_column: choice(&self.protocol_column),
            },
            sheet: choice(&self.sheet),
            max_rows: Some(limits::UPLOAD_ROWS),
            by_customer: self.by_customer,
            is_upload: true,
        }
    }
}

/// A file that has arrived. It is worked on in a thread of its own, or seconds of work would hold up single
/// questions. A thread cannot be cancelled, so it holds the permit: otherwise clients that hang up could start any
/// number of them.
#[derive(Clone)]
struct Upload {
    file: Bytes,
    reading: Reading,
    _permit: Arc<tokio::sync::OwnedSemaphorePermit>,
}

impl Upload {
    async fn receive(request: Request, app: &App) -> Result<Upload, Failure> {
        let reading = Reading::read(request.uri(), app)?;
        check_headers(&request)?;
        let permit = app.wide_questions.clone().acquire_owned().await.map_err(anyhow::Error::new)?;
        let file = Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            status => Failure::new(status, rejection.body_text()),
        })?;
        Ok(Upload { file, reading, _permit: Arc::new(permit) })
    }
}

/// Answer a table of addresses and times, or notices
///
/// The body is the file itself: CSV, a workbook, a mail, a mailbox, ACNS, X-ARF, or a zip of those. Its rows come back
/// in the same order, with the answers in added columns. The header `Leasedex-Summary` counts the verdicts, as JSON.
#[utoipa::path(post, path = "/api/v1/lookup", security(("token" = [])), params(Reading),
    request_body(content = String, content_type = "text/csv", example = "ip,time\n198.51.100.44,2011-06-17T06:30:00Z\n"),
    responses(
        (status = 200, description = "The rows", content((String = "text/csv"), (serde_json::Value = "application/json"),
            ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
        (status = 413, description = "The file is too large", body = Failure),
        (status = 415, description = "The body is a form, not the file itself", body = Failure),
        Refusals))]
pub async fn lookup(State(app): State<Arc<App>>, asker: Asker, request: Request) -> Result<Response, Failure> {
    let upload = Upload::receive(request, &app).await?;
    let answered = app.database.read(|store| {
        let (upload, answering) = (upload.clone(), app.answering.clone());
        let work = tokio::task::spawn_blocking(move || Handle::current().block_on(answer(&store, &upload, answering)));
        async { work.await? }
    });
    let Answered { mut rows, summary, questions } = answered.await??;
    let Reading { tolerance, format, bom, case, .. } = upload.reading;
    let asked = |question: &Question| Asked {
        kind: "lookup",
        value: question.target.to_string(),
        when: When::At(question.time),
        tolerance,
    };
    app.auditor.record(&asker, case.as_deref(), questions.iter().map(asked)).await?;
    // A header cannot carry the text of a cell, and the rows have it.
    let counts = serde_json::to_string(&Summary { first_error: None, ..summary }).map_err(anyhow::Error::new)?;
    let body = match format {
        // The cells are the table's own bytes, in whatever encoding it has.
        Format::Csv if str::from_utf8(&rows).is_err() => download::file("answers.csv", "text/csv", rows),
        Format::Csv => {
            rows.splice(..0, "\u{feff}".bytes().filter(|_| bom));
            download::csv_file("answers.csv", rows)
        }
        Format::Json => ([(header::CONTENT_TYPE, "application/json")], rows).into_response(),
        Format::Xlsx => download::file("answers.xlsx", XLSX, rows),
    };
    Ok(([("leasedex-summary", counts)], body).into_response())
}

/// Show how a file would be read
///
/// It takes what a lookup takes, and asks nothing. Columns that are in doubt are no error here: `problem` says so. For
/// free text, `found` has its addresses and times.
#[utoipa::path(post, path = "/api/v1/lookup/preview", security(("token" = [])), params(Reading),
    request_body(content = String, content_type = "text/csv", example = "ip,time\n198.51.100.44,2011-06-17T06:30:00Z\n"),
    responses(
        (status = 200, description = "What the file is, and its first rows", body = Preview),
        (status = 413, description = "The file is too large", body = Failure),
        (status = 415, description = "The body is a form, not the file itself", body = Failure),
        Refusals))]
pub async fn preview(State(app): State<Arc<App>>, _: Asker, request: Request) -> Result<Json<Preview>, Failure> {
    let upload = Upload::receive(request, &app).await?;
    let work = tokio::task::spawn_blocking(move || {
        let upload = upload;
        Preview::of(Cursor::new(upload.file.clone()), &upload.reading.options())
    });
    match work.await.map_err(anyhow::Error::new)? {
        Ok(preview) => Ok(Json(preview)),
        Err(error) => Err(refusal(error)?),
    }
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
    let error = TooLarge(format!("the file is over {upload} MiB, or its answer over {answer}"));
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, error)
}

/// For an error that is the file's fault. Any other is passed on.
fn refusal(error: anyhow::Error) -> Result<Failure> {
    match error {
        _ if error.is::<BadTable>() => Ok(Failure::bad_request(error)),
        _ if error.is::<TooLarge>() => Ok(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, error)),
        _ => Err(error),
    }
}

struct Answered {
    rows: Vec<u8>,
    summary: Summary,
    questions: Vec<Question>,
}

/// The inner error is the file's fault.
async fn answer(store: &Store, upload: &Upload, answering: query::Options) -> Result<Result<Answered, Failure>> {
    let Upload { file, reading, .. } = upload;
    let answering = query::Options { tolerance: reading.tolerance, ..answering };
    let (mut rows, mut questions) = (Bounded::default(), Vec::new());
    let answered = async {
        let mut sink: Box<dyn Sink> = match reading.format {
            Format::Csv => Box::new(table::Csv::new(&mut rows, reading.separator)),
            Format::Json => Box::new(table::Json::new(&mut rows)),
            Format::Xlsx => Box::new(table::Xlsx::new(&mut rows)),
        };
        let note = |asked: &[_]| {
            questions.extend_from_slice(asked);
            Ok(())
        };
        Lookup::open(Cursor::new(file.clone()), &reading.options())?.answer(store, &answering, &mut *sink, note).await
    };
    match answered.await {
        _ if rows.is_full => Ok(Err(too_large())),
        Ok(summary) => Ok(Ok(Answered { rows: rows.bytes, summary, questions })),
        Err(error) => refusal(error).map(Err),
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
