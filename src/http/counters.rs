//! The counters as time series.

use super::App;
use super::audit::Asker;
use super::failure::Failure;
use super::parameters::{self, Parameters};
use super::questions::Refusals;
use crate::shown::Utc;
use crate::store::series;
use crate::time::{Time, typed};
use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use serde::Serialize;
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct Slicing {
    /// The length of a time slice, such as `5s` or `1h`. By default, a counter's nearest to a minute.
    #[param(value_type = Option<String>, example = "1m")]
    precision: Option<Time>,
}

#[derive(Serialize, ToSchema)]
pub struct Counters {
    counters: Vec<Series>,
}

/// A counter at one precision.
#[derive(Serialize, ToSchema)]
pub struct Series {
    name: String,
    /// The length of a slice, in seconds.
    precision: i64,
    /// Every precision that this counter has.
    precisions: Vec<i64>,
    /// Whether the last slice is the present one, which is still filling. If not, the series ends
    /// at the newest line, which is too old for a series up to now to show anything.
    is_current: bool,
    /// One for each slice, oldest first. An empty slice has the count 0.
    samples: Vec<Sample>,
}

#[derive(Serialize, ToSchema)]
struct Sample {
    /// The start of the slice.
    time: Utc,
    count: i64,
}

impl From<series::Series> for Series {
    fn from(series::Series { name, precision, precisions, is_current, samples }: series::Series) -> Series {
        let samples = samples.into_iter().map(|series::Sample { time, count }| Sample { time, count }).collect();
        Series { name, precision, precisions, is_current, samples }
    }
}

/// Every counter that has the precision
///
/// A counter with a damaged key is left out here, and gives its error when asked for by name.
#[utoipa::path(get, path = "/api/v1/counters", security(("token" = [])), params(Slicing),
    responses((status = 200, description = "The counters", body = Counters), Refusals))]
pub async fn counters(State(app): State<Arc<App>>, _: Asker, uri: Uri) -> Result<Json<Counters>, Failure> {
    Ok(Json(Counters { counters: read(&app, &uri, None).await?.into_iter().flatten().collect() }))
}

/// One counter
#[utoipa::path(get, path = "/api/v1/counters/{name}", security(("token" = [])),
    params(("name" = String, Path, example = "lines"), Slicing),
    responses((status = 200, description = "The counter", body = Series), Refusals))]
pub async fn counter(State(app): State<Arc<App>>, _: Asker, uri: Uri) -> Result<Json<Series>, Failure> {
    let found = read(&app, &uri, Some(&String::from_utf8_lossy(&parameters::value_in(&uri)))).await?.pop();
    let missing = "no counter has that name and precision. /api/v1/counters lists them";
    found.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, missing))?.map(Json)
}

async fn read(app: &App, uri: &Uri, name: Option<&str>) -> Result<Vec<Result<Series, Failure>>, Failure> {
    let given = Parameters::of(uri, &parameters::names::<Slicing>())?;
    let slicing = Slicing { precision: given.parsed("precision", typed::length)? };
    let all = app.database.read(|store| async move {
        let mut counters = store.counters().await?;
        counters.retain(|counter| name.is_none_or(|name| name == counter.name()));
        store.series(&counters, slicing.precision, &app.counters).await
    });
    Ok(all.await?.into_iter().map(|series| Ok(series.map_err(anyhow::Error::new)?.into())).collect())
}
