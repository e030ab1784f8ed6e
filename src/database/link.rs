//! A connection that outlasts a pause.
//!
//! Redis closes one that has been idle for its `timeout`, as happens while a command waits for input.
//! Connecting again is safe only if the same process answers: one that has restarted may have lost
//! writes, and the caller has to learn of that.

use super::endpoint::Endpoint;
use super::unavailable::Unavailable;
use anyhow::Result;
use redis::aio::MultiplexedConnection;
use redis::{ConnectionAddr, FromRedisValue, Value};
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Just under the shortest `timeout` that Redis can have.
const PAUSE: Duration = Duration::from_millis(900);

pub(super) struct Link {
    endpoint: Endpoint,
    pub address: ConnectionAddr,
    /// What `HELLO` says, which every user may ask.
    hello: HashMap<String, String>,
    /// Names the server's process, if the user may ask for that.
    run_id: Option<String>,
    /// And when it was last handed out.
    current: Mutex<(MultiplexedConnection, Instant)>,
}

impl Link {
    pub async fn dial(endpoint: &Endpoint, address: &ConnectionAddr) -> Result<Link> {
        let mut connection = endpoint.dial(address).await?;
        let hello: HashMap<String, Value> = match redis::cmd("HELLO").query_async(&mut connection).await {
            // A proxy may not know it.
            Err(error) if error.to_string().contains("unknown command") => HashMap::new(),
            reply => reply.map_err(|error| endpoint.not_greeted(address, &error))?,
        };
        let hello = hello.into_iter().filter_map(|(field, value)| Some((field, String::from_redis_value(value).ok()?)));
        let info: String = match redis::cmd("INFO").arg("server").query_async(&mut connection).await {
            Err(error) if error.is_io_error() => return Err(Unavailable::at(address, &error)),
            reply => reply.unwrap_or_default(),
        };
        Ok(Link {
            endpoint: endpoint.clone(),
            address: address.clone(),
            hello: hello.collect(),
            run_id: info.lines().find_map(|line| line.strip_prefix("run_id:")).map(String::from),
            current: Mutex::new((connection, Instant::now())),
        })
    }

    pub fn hello(&self, field: &str) -> Option<&str> {
        self.hello.get(field).map(String::as_str)
    }

    /// After a pause it may be a new one, on which nothing is watched.
    pub async fn connection(&self) -> Result<MultiplexedConnection> {
        let (mut connection, last_used) = {
            let mut current = self.current();
            (current.0.clone(), std::mem::replace(&mut current.1, Instant::now()))
        };
        if last_used.elapsed() < PAUSE {
            return Ok(connection);
        }
        // The caller's own command cannot be the test: it might have run, and so could not be sent again.
        match redis::cmd("HELLO").exec_async(&mut connection).await {
            Err(error) if error.is_timeout() => Err(Unavailable::at(&self.address, &error)),
            Err(error) if error.is_io_error() => {
                let again = Link::dial(&self.endpoint, &self.address).await?;
                if self.run_id.is_none() || again.run_id != self.run_id {
                    return Err(Unavailable::at(&self.address, &error));
                }
                let fresh = again.current().0.clone();
                self.current().0 = fresh.clone();
                Ok(fresh)
            }
            _ => Ok(connection),
        }
    }

    fn current(&self) -> MutexGuard<'_, (MultiplexedConnection, Instant)> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
