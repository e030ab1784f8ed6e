//! `doctor`: findings about the settings, the logs and Redis, each with what to do about it.

mod findings;
mod logs;
mod server;
mod sources;

use crate::database::{Advised, Damage, Unavailable};
use crate::store::Outdated;
pub use findings::{Finding, Setup, State};

use crate::query::Overview;
use crate::store::Store;
use crate::time::{self, MINUTE, Time};
use anyhow::Result;
use findings::{Findings, length};

/// A daemon that is further behind than this is not keeping up.
const LAG: Time = MINUTE;
/// No more of a source's holes are counted.
const HOLES: usize = 1000;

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
        let overview = Overview::read(&store, setup.silence, HOLES).await?;
        lag(overview.newest(), newest_logged, setup, &mut findings);
        sources::examine(&overview, setup.silence, &mut findings);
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
        .or_else(|| root.downcast_ref().map(|Outdated(advised)| advised.clone()))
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
