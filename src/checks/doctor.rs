//! `doctor`: findings about the settings, the logs and Redis, each with what to do about it.

mod logs;
mod server;

use crate::database::{Advised, Damage, Unavailable};
use crate::index::Wanted;
use crate::store::Store;
use crate::time::{self, MINUTE, Time};
use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

/// A daemon that is further behind than this is not keeping up.
const LAG: Time = MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Ok,
    Warning,
    Problem,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Ok => "ok",
            State::Warning => "warning",
            State::Problem => "problem",
        }
    }
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub state: State,
    pub check: &'static str,
    pub finding: String,
    pub advice: Option<String>,
}

/// The settings that are checked.
pub struct Setup {
    pub files: Vec<String>,
    pub zone: TimeZone,
    pub wanted: Wanted,
    pub silence: Time,
    pub retention: Option<Time>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn ok(&mut self, check: &'static str, finding: impl Into<String>) {
        self.0.push(Finding { state: State::Ok, check, finding: finding.into(), advice: None });
    }

    fn warning(&mut self, check: &'static str, finding: impl Into<String>, advice: impl Into<String>) {
        self.0.push(Finding { state: State::Warning, check, finding: finding.into(), advice: Some(advice.into()) });
    }

    fn problem(&mut self, check: &'static str, finding: impl Into<String>, advice: impl Into<String>) {
        self.0.push(Finding { state: State::Problem, check, finding: finding.into(), advice: Some(advice.into()) });
    }
}

/// Changes nothing. `store` is the outcome of connecting.
pub async fn examine(setup: &Setup, store: Result<Store>) -> Vec<Finding> {
    let mut findings = Findings::default();
    match setup.retention {
        Some(retention) => findings.ok("settings", format!("leases are kept for {}", length(retention))),
        None => findings.warning(
            "settings",
            "no retention is set, so leases are kept for ever and Redis keeps growing",
            "Set `retention` to as long as you must and may keep them, such as 365d",
        ),
    }
    let newest_logged = logs::examine(setup, &mut findings);
    let examined = async {
        let store = store?;
        server::examine(&store, &mut findings).await?;
        lag(store.covered().await?.newest(), newest_logged, setup, &mut findings);
        anyhow::Ok(())
    };
    if let Err(error) = examined.await {
        let Advised { cause, advice } = advised(&error);
        findings.problem("redis", cause, advice);
    }
    findings.0
}

fn advised(error: &anyhow::Error) -> Advised {
    let root = error.root_cause();
    let Advised { cause, advice } = (root.downcast_ref().cloned())
        .or_else(|| root.downcast_ref().map(|fault: &Unavailable| fault.advised.clone()))
        .or_else(|| root.downcast_ref().map(Damage::advised))
        .unwrap_or_else(|| Advised::new(root.to_string(), "Check --redis"));
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    causes.splice(causes.len() - 1.., [cause]);
    Advised::new(causes.join(": "), advice)
}

fn lag(indexed: Option<Time>, logged: Option<Time>, setup: &Setup, findings: &mut Findings) {
    let advice = "Check that `leasedex run` is running with these logs and this Redis, and read its messages";
    let Some(indexed) = indexed else {
        return findings.warning("lag", "no line has been indexed yet", "Start `leasedex run`, or replay an archive");
    };
    let age = length((time::now() - indexed).max(0));
    match logged.map(|logged| logged - indexed) {
        Some(behind) if behind > LAG => {
            findings.problem("lag", format!("the newest indexed line is {} behind the logs", length(behind)), advice);
        }
        None if time::now() - indexed > setup.silence => {
            findings.warning("lag", format!("the newest indexed line is {age} old"), advice);
        }
        _ => findings.ok("lag", format!("the newest indexed line is {age} old")),
    }
}

fn length(seconds: Time) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} minutes", (seconds + 30) / MINUTE),
        7200..172_800 => format!("{:.1} hours", seconds as f64 / time::HOUR as f64),
        _ => format!("{} days", seconds / time::DAY),
    }
}
