//! The server's connection to Redis, made again whenever it is lost.

use super::failure::Failure;
use super::gather::Gatherer;
use crate::query::{self, Answer, Target, When};
use crate::store::{Endpoint, Store, Unavailable};
use anyhow::Result;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::Mutex;

pub struct Database {
    link: Arc<Link>,
    addresses: Gatherer<(Target, When), Result<Answer, Failure>>,
}

impl Database {
    pub fn new(endpoint: Endpoint, options: query::Options) -> Self {
        let link = Arc::new(Link { endpoint, last: Mutex::new(None) });
        let shared = link.clone();
        let addresses = Gatherer::new(move |questions: Vec<(Target, When)>| {
            let (link, options) = (shared.clone(), options.clone());
            async move {
                let (questions, options) = (&questions, &options);
                let ask = |store| async move { query::ask_about_addresses(&store, questions, options).await };
                match link.read(ask).await {
                    Ok(answers) => answers.into_iter().map(|answer| Ok(answer.map_err(anyhow::Error::new)?)).collect(),
                    Err(failure) => vec![Err(failure); questions.len()],
                }
            }
        });
        Database { link, addresses }
    }

    /// `read` may be called a second time, on a new connection.
    pub async fn read<T, Read: Future<Output = Result<T>>>(&self, read: impl Fn(Store) -> Read) -> Result<T, Failure> {
        self.link.read(read).await
    }

    /// With the server's own options, in one round trip with the other requests of this moment.
    pub async fn ask_about_address(&self, address: Target, when: When) -> Result<Answer, Failure> {
        self.addresses.submit((address, when)).await.ok_or_else(Failure::panicked)?
    }
}

struct Link {
    endpoint: Endpoint,
    last: Mutex<Option<Attempt>>,
}

#[derive(Clone)]
struct Attempt {
    ended: Instant,
    outcome: Result<Store, Failure>,
}

impl Link {
    async fn read<T, Read: Future<Output = Result<T>>>(&self, read: impl Fn(Store) -> Read) -> Result<T, Failure> {
        let first = self.connection(None).await;
        match read(first.outcome?).await {
            // The connection may have died long ago, with a Redis that has since come back.
            Err(error) if error.is::<Unavailable>() => {
                Ok(read(self.connection(Some(first.ended)).await.outcome?).await?)
            }
            result => Ok(result?),
        }
    }

    /// Any connection but the one made at `broken`. Those who waited for an attempt share its outcome:
    /// if each tried in turn while Redis is down, the last would wait for all the timeouts before it.
    async fn connection(&self, broken: Option<Instant>) -> Attempt {
        let arrived = Instant::now();
        let mut last = self.last.lock().await;
        let is_current = |last: &&Attempt| match last.outcome {
            Ok(_) => Some(last.ended) != broken,
            Err(_) => last.ended > arrived,
        };
        if let Some(current) = last.as_ref().filter(is_current) {
            return current.clone();
        }
        let outcome = Store::connect(&self.endpoint).await;
        match (&outcome, last.as_ref().is_some_and(|last| last.outcome.is_err())) {
            (Err(error), false) => tracing::warn!("{error:#}. Questions get status 503 until then"),
            (Ok(_), true) => tracing::info!("Redis is back, and questions are answered again"),
            _ => {}
        }
        let outcome = outcome.map_err(|_| Failure::without_database());
        last.insert(Attempt { ended: Instant::now(), outcome }).clone()
    }
}
