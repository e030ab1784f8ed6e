//! Questions about an address, a circuit, a MAC or a user.

use super::audit::{Asked, Asker};
use super::failure::Failure;
use super::parameters::{self, Format, Parameters};
use super::{App, download};
use crate::query::{self, Answer, Question, Subject, When};
use crate::shown::ShownLease;
use crate::table;
use crate::time::{self, Span, typed};
use anyhow::{anyhow, ensure};
use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::sync::{Arc, LazyLock};
use utoipa::{IntoParams, IntoResponses};

/// A subnet with more bits of host than this is a wide question, and waits for a permit.
const NARROW_BITS: u8 = 8;
const IN_HEADER: &AsciiSet = &CONTROLS.add(b'%');

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct Asking {
    /// At this time: RFC 3339, Unix seconds, a mail or web log date, or `2h ago`. With no time at all, now.
    #[param(example = "2011-06-17T06:30:00Z")]
    at: Option<String>,
    /// The leases that stop at or after this time, or the start of this date.
    from: Option<String>,
    /// The leases that start at or before this time, or the end of this date.
    to: Option<String>,
    /// A time, which is then `at`, or a day such as `29 Dec 2026` or `yesterday`, which is then `from` and `to`.
    when: Option<String>,
    /// Every lease.
    #[param(required = false)]
    history: bool,
    /// The zone of a time without an offset, such as `Europe/Copenhagen`. By default the server's.
    #[param(value_type = Option<String>)]
    tz: jiff::tz::TimeZone,
    /// The verdict is `ambiguous` if another circuit held the address this near the time, such as `5m`.
    #[param(value_type = Option<String>)]
    tolerance: time::Time,
    /// The source port that goes with an address.
    port: Option<u16>,
    /// That port's protocol, such as `tcp`.
    protocol: Option<String>,
    /// For a circuit: only on this node.
    #[param(value_type = Option<String>)]
    node: Option<Vec<u8>>,
    /// CSV has the leases alone. The headers `Leasedex-Verdict`, `-Truncated` and `-Customer` have the rest.
    #[param(inline, required = false)]
    format: Format,
    /// A case reference for the audit log.
    #[param(max_length = 200)]
    case: Option<String>,
}

impl Asking {
    fn read(uri: &Uri, app: &App) -> Result<Asking, Failure> {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(parameters::names::<Asking>);
        let given = Parameters::of(uri, &NAMES)?;
        let tz = given.zone("tz")?.unwrap_or_else(|| app.zone.clone());
        let [at, from, to, when] = ["at", "from", "to", "when"].map(|name| given.time(name, &tz));
        Ok(Asking {
            // An empty end is an open one.
            history: given.flag("history")? || from.is_some() || to.is_some(),
            at,
            from: from.filter(|from| !from.is_empty()),
            to: to.filter(|to| !to.is_empty()),
            when,
            tz,
            port: given.parsed("port", |port| port.parse().map_err(|_| anyhow!("write a number up to 65535")))?,
            protocol: given.parsed("protocol", |protocol| Ok(protocol.to_owned()))?,
            node: given.bytes("node").filter(|node| !node.is_empty()),
            tolerance: given.parsed("tolerance", typed::length)?.unwrap_or(app.answering.tolerance),
            format: given.format()?.unwrap_or(Format::Json),
            case: given.case()?,
        })
    }

    fn narrowed(&self, subject: Subject) -> anyhow::Result<Subject> {
        match (subject.with(self.port, self.protocol.as_deref())?, &self.node) {
            (Subject::Circuit(name, _), node) => Subject::circuit(&name, node.as_deref()),
            (_, Some(_)) => Err(anyhow!("a node goes only with a circuit")),
            (subject, None) => Ok(subject),
        }
    }

    fn times(&self) -> anyhow::Result<When> {
        let Asking { at, from, to, when, history, tz, .. } = self;
        let Some(when) = when else {
            return When::parse(at.as_deref(), from.as_deref(), to.as_deref(), *history, tz);
        };
        ensure!(at.is_none() && !history, "give `when` without another time");
        let Span { from, to } = typed::span(when, Some(tz), time::now())?;
        Ok(if from == to { When::At(from) } else { When::Between(Some(from), Some(to)) })
    }
}

/// Only here for the OpenAPI document.
#[derive(IntoResponses)]
#[expect(dead_code)]
pub enum Refusals {
    /// The request cannot be read.
    #[response(status = 400)]
    BadRequest(Failure),
    /// The token is missing or wrong.
    #[response(status = 401)]
    Unauthorized(Failure),
    /// There is no such path or counter.
    #[response(status = 404)]
    NotFound(Failure),
    /// The URL is too long.
    #[response(status = 414)]
    TooLong(Failure),
    /// A key in Redis is damaged.
    #[response(status = 500)]
    Damaged(Failure),
    /// Redis is down, the audit log cannot be written, or the answer took too long.
    #[response(status = 503)]
    Unavailable(Failure),
}

/// Who holds or held an address, or the addresses of a subnet
///
/// For one address at one time, the answer has a verdict.
#[utoipa::path(get, path = "/api/v1/ip/{address}", security(("token" = [])),
    params(("address" = String, Path, description = "With or without a port or brackets, or a subnet", example = "198.51.100.44"), Asking),
    responses((status = 200, description = "The answer", content((Answer = "application/json"), (String = "text/csv"))), Refusals))]
pub async fn ip(State(app): State<Arc<App>>, asker: Asker, uri: Uri) -> Result<Response, Failure> {
    answer(&app, &asker, &uri, "ip", |value| Subject::ip(&String::from_utf8_lossy(value))).await
}

/// What a circuit holds or held
#[utoipa::path(get, path = "/api/v1/circuit/{circuit}", security(("token" = [])),
    params(("circuit" = String, Path, description = "As it is logged", example = "CN-123456"), Asking),
    responses((status = 200, description = "The answer", content((Answer = "application/json"), (String = "text/csv"))), Refusals))]
pub async fn circuit(State(app): State<Arc<App>>, asker: Asker, uri: Uri) -> Result<Response, Failure> {
    answer(&app, &asker, &uri, "circuit", |value| Subject::circuit(value, None)).await
}

/// What a MAC address holds or held
#[utoipa::path(get, path = "/api/v1/mac/{mac}", security(("token" = [])),
    params(("mac" = String, Path, description = "In any usual spelling", example = "01:02:03:04:05:06"), Asking),
    responses((status = 200, description = "The answer", content((Answer = "application/json"), (String = "text/csv"))), Refusals))]
pub async fn mac(State(app): State<Arc<App>>, asker: Asker, uri: Uri) -> Result<Response, Failure> {
    answer(&app, &asker, &uri, "mac", |value| Subject::mac(&String::from_utf8_lossy(value))).await
}

/// What a user holds or held
#[utoipa::path(get, path = "/api/v1/user/{name}", security(("token" = [])),
    params(("name" = String, Path, description = "As it is logged", example = "user-1@isp.example"), Asking),
    responses((status = 200, description = "The answer", content((Answer = "application/json"), (String = "text/csv"))), Refusals))]
pub async fn user(State(app): State<Arc<App>>, asker: Asker, uri: Uri) -> Result<Response, Failure> {
    answer(&app, &asker, &uri, "user", Subject::user).await
}

async fn answer(
    app: &App,
    asker: &Asker,
    uri: &Uri,
    kind: &'static str,
    subject: fn(&[u8]) -> anyhow::Result<Subject>,
) -> Result<Response, Failure> {
    let subject = subject(&parameters::value_in(uri)).map_err(Failure::bad_request)?;
    let asking = Asking::read(uri, app)?;
    let when = asking.times().map_err(Failure::bad_request)?;
    let subject = asking.narrowed(subject).map_err(Failure::bad_request)?;
    let Asking { tolerance, format, case, .. } = asking;
    app.auditor.record(asker, case.as_deref(), [Asked { kind, value: subject.to_string(), when, tolerance }]).await?;
    let answer = ask(app, &Question { subject, when }, &query::Options { tolerance, ..app.answering.clone() }).await?;
    match format {
        Format::Json => Ok(Json(answer).into_response()),
        Format::Csv => Ok(as_csv(&answer)?),
    }
}

async fn ask(app: &App, question: &Question, options: &query::Options) -> Result<Answer, Failure> {
    let _permit = match question.subject {
        Subject::Address(address) if *options == app.answering => {
            return app.database.ask_about_address(address, question.when).await;
        }
        Subject::Subnet(subnet) if subnet.max_prefix_len() - subnet.prefix_len() > NARROW_BITS => {
            app.wide_questions.acquire().await.ok()
        }
        _ => None,
    };
    app.database.read(|store| async move { query::ask(&store, question, options).await }).await
}

fn as_csv(answer: &Answer) -> anyhow::Result<Response> {
    let mut csv = Vec::new();
    table::write_csv(&mut csv, &ShownLease::COLUMNS, answer.leases.iter().map(|lease| lease.cells(time::utc)))?;
    let verdict = answer.finding.as_ref().map(|finding| [("leasedex-verdict", finding.verdict.name())]);
    let truncated = [("leasedex-truncated", if answer.truncated { "true" } else { "false" })];
    let warning = answer.warning.map(|warning| [("leasedex-warning", warning)]);
    let customer = answer
        .customer
        .as_ref()
        .map(|customer| [("leasedex-customer", utf8_percent_encode(customer, IN_HEADER).to_string())]);
    let name = if answer.truncated { "leases-truncated.csv" } else { "leases.csv" };
    Ok((verdict, truncated, warning, customer, download::csv_file(name, csv)).into_response())
}
