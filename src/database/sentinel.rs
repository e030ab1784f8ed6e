//! Asking the Sentinels for the master, and noticing when they name another.

use super::advised::Advised;
use super::endpoint::Endpoint;
use super::unavailable::Unavailable;
use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use redis::aio::MultiplexedConnection;
use redis::{ConnectionAddr, RedisResult};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const ASK_EVERY: Duration = Duration::from_millis(250);
/// How long the other Sentinels get, once one has answered.
const STRAGGLERS: Duration = Duration::from_millis(200);

pub(super) struct Sentinels {
    endpoint: Endpoint,
    name: String,
    connections: Vec<Option<MultiplexedConnection>>,
}

/// Holds the new master, once there is one.
pub(super) type Successor = Arc<OnceLock<ConnectionAddr>>;

impl Sentinels {
    pub fn new(endpoint: &Endpoint, name: &str) -> Self {
        Sentinels { endpoint: endpoint.clone(), name: name.into(), connections: vec![None; endpoint.hosts().len()] }
    }

    /// A Sentinel that was cut off may name an old master, so the latest epoch wins.
    pub async fn master(&mut self) -> Result<(u64, ConnectionAddr)> {
        let (endpoint, name) = (&self.endpoint, &self.name);
        let sentinels = endpoint.hosts().iter().zip(&mut self.connections);
        let mut answers: FuturesUnordered<_> = sentinels.map(|(host, kept)| ask(endpoint, name, host, kept)).collect();
        let mut failure = None;
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(mut latest) => {
                    let others = answers.for_each(|answer| {
                        answer.into_iter().for_each(|other| latest = latest.clone().max(other));
                        std::future::ready(())
                    });
                    let _ = tokio::time::timeout(STRAGGLERS, others).await;
                    let (epoch, (host, port)) = latest;
                    return Ok((epoch, endpoint.address(&host, port)));
                }
                // The slowest failure may be a timeout, but a refusal says more.
                Err(error) if failure.is_none() || !error.is_io_error() => failure = Some(error),
                Err(_) => {}
            }
        }
        Err(match failure.filter(|error| !error.to_string().contains("No such master")) {
            Some(error) if error.to_string().contains("unknown command") => {
                let advice = "Name the Sentinels, or drop +sentinel and the name";
                Advised::new(format!("Redis at {endpoint} is not a Sentinel"), advice).into()
            }
            Some(error) => Unavailable::at(format_args!("{endpoint} (Sentinel)"), &error),
            None => Unavailable::because(
                format!("no Sentinel at {endpoint} knows a master named {name}"),
                "Take the name from `sentinel monitor`",
            ),
        })
    }

    /// An old master that is still up takes writes for some seconds more, and then drops them. So the
    /// Sentinels are asked for as long as the result is kept. While they are down, work goes on.
    pub fn watch(mut self, epoch: u64, master: ConnectionAddr) -> Successor {
        let successor = Successor::default();
        let wanted = Arc::downgrade(&successor);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(ASK_EVERY).await;
                let named = self.master().await;
                match (wanted.upgrade(), named) {
                    (None, _) => return,
                    (Some(successor), Ok((later, named))) if later >= epoch && named != master => {
                        return drop(successor.set(named));
                    }
                    _ => {}
                }
            }
        });
        successor
    }
}

async fn ask(
    endpoint: &Endpoint,
    name: &str,
    sentinel: &ConnectionAddr,
    kept: &mut Option<MultiplexedConnection>,
) -> RedisResult<(u64, (String, u16))> {
    let mut connection = match kept.take() {
        Some(connection) => connection,
        None => endpoint.dial_sentinel(sentinel).await?,
    };
    let state: HashMap<String, String> =
        redis::cmd("SENTINEL").arg("MASTER").arg(name).query_async(&mut connection).await?;
    // Unlike the address in the state, this one changes as soon as a replica is promoted.
    let address = redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(name).query_async(&mut connection).await?;
    *kept = Some(connection);
    Ok((state.get("config-epoch").and_then(|epoch| epoch.parse().ok()).unwrap_or(0), address))
}
