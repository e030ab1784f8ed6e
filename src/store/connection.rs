//! Reaching Redis, and reading from it.

use super::command::{Found, Read};
use super::keys;
use anyhow::{Context, Result, anyhow, bail};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, IntoConnectionInfo, Pipeline, RedisError, Value};
use std::fmt;
use std::path::Path;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

/// Redis could not be reached or would not serve. Waiting may help, unlike with other errors.
#[derive(Debug)]
pub struct Unavailable {
    message: String,
    /// It was reached, and did not accept the user and password.
    pub is_login: bool,
}

impl fmt::Display for Unavailable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Unavailable {}

/// Where Redis is. It shows as its address alone, never with a password.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
}

impl Endpoint {
    pub fn new(url: &str, password_file: Option<&Path>) -> Result<Self> {
        // The library's own message may quote the URL, password and all.
        let mut info = url.into_connection_info().map_err(|_| {
            anyhow!(
                "--redis is not a Redis URL. Write redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://… or unix:///PATH, \
                 with any / ? # @ in the password as %XX"
            )
        })?;
        if let Some(path) = password_file {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read the Redis password from {}", path.display()))?;
            if let Some(password) = text.trim_start_matches('\u{feff}').lines().next().filter(|line| !line.is_empty()) {
                let settings = info.redis_settings().clone().set_password(password);
                info = info.set_redis_settings(settings);
            }
        }
        let settings = info.tcp_settings().clone().set_nodelay(true);
        Ok(Endpoint { client: Client::open(info.set_tcp_settings(settings))? })
    }

    pub(super) fn unavailable(&self, error: &RedisError) -> anyhow::Error {
        let said = error.to_string();
        let refuses_login = error.kind() == redis::ErrorKind::AuthenticationFailed;
        let (what, advice) = match error.code() {
            _ if refuses_login => {
                ("refused the login", "Check the user and password in --redis or --redis-password-file")
            }
            Some("NOAUTH") => ("wants a password", "Give it in --redis or --redis-password-file"),
            Some("NOPERM") => ("denied a command", "Give the Redis user the rights that the manual lists"),
            Some("LOADING") => ("is still loading its data", "Wait for it"),
            Some("READONLY") => ("is a read-only replica", "Point --redis at the master"),
            Some("OOM") => ("is out of memory", "Raise its maxmemory. After that, a shorter --retention frees some"),
            Some("MISCONF") => ("cannot save to its disk", "See its log"),
            Some(_) => ("refused a command", "See its log"),
            None if error.is_timeout() => ("does not answer", "Check that it is not hung or overloaded"),
            None => ("cannot be reached", "Check that it is running, and that --redis names it"),
        };
        let message = format!("Redis at {self} {what} ({}). {advice}", said.trim_end_matches('.'));
        Unavailable { message, is_login: refuses_login || error.code() == Some("NOAUTH") }.into()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.client.get_connection_info().addr().fmt(out)
    }
}

/// One connection, which clones share. After an [`Unavailable`] error, connect again.
#[derive(Clone)]
pub struct Store {
    endpoint: Endpoint,
    connection: MultiplexedConnection,
}

impl Store {
    pub async fn connect(endpoint: &Endpoint) -> Result<Store> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(RESPONSE_TIMEOUT));
        let connection = endpoint.client.get_multiplexed_async_connection_with_config(&config).await;
        let store = Store { endpoint: endpoint.clone(), connection: connection.map_err(|e| endpoint.unavailable(&e))? };
        store.has_format().await?;
        Ok(store)
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Whether leasedex has written here before. Fails if a later leasedex has.
    pub(super) async fn has_format(&self) -> Result<bool> {
        let [found] = self.fetch_array([Read::Get(keys::FORMAT.into())]).await?;
        match found.text().as_deref() {
            Some("") => Ok(false),
            Some(version) if version.parse() == Ok(keys::FORMAT_VERSION) => Ok(true),
            version => bail!(
                "Redis at {} holds format version {}, which is newer than this program's {}. Upgrade leasedex",
                self.endpoint,
                version.unwrap_or("?").escape_debug(),
                keys::FORMAT_VERSION
            ),
        }
    }

    /// Sends commands in one round trip. A key of the wrong type is left as an error among the
    /// replies; any other refusal fails the call.
    pub(super) async fn send(&self, commands: &Pipeline) -> Result<Vec<Value>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let replies = self.connection.clone().send_packed_commands(commands, 0, commands.len()).await;
        let replies = replies.map_err(|error| self.endpoint.unavailable(&error))?;
        for reply in &replies {
            if let Value::ServerError(error) = reply
                && error.code() != "WRONGTYPE"
            {
                return Err(self.endpoint.unavailable(&error.clone().into()));
            }
        }
        Ok(replies)
    }

    pub(super) async fn query<T: redis::FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        command.query_async(&mut self.connection.clone()).await.map_err(|error| self.endpoint.unavailable(&error))
    }

    /// Reads in one round trip: first what is not a [`Read::Get`], in order, then all of those at one instant.
    pub(super) async fn fetch(&self, reads: &[Read]) -> Result<Vec<Found>> {
        self.fetch_after(Pipeline::new(), reads).await
    }

    pub(super) async fn fetch_array<const N: usize>(&self, reads: [Read; N]) -> Result<[Found; N]> {
        let mut found = self.fetch(&reads).await?.into_iter();
        Ok([(); N].map(|()| found.next().unwrap_or_default()))
    }

    pub(super) async fn fetch_after(&self, mut commands: Pipeline, reads: &[Read]) -> Result<Vec<Found>> {
        let skipped = commands.len();
        let mut strings = Vec::new();
        for read in reads {
            match read {
                Read::Get(key) => strings.push(key),
                other => _ = commands.add_command(other.command()),
            }
        }
        if !strings.is_empty() {
            // MGET takes a key of another type for a missing one. EXISTS does not.
            commands.cmd("EXISTS").arg(&strings).cmd("MGET").arg(&strings);
        }
        let mut replies = self.send(&commands).await?;
        let (mut values, mut existing) = (Vec::new(), 0);
        if !strings.is_empty() {
            let (Some(Value::Array(found)), Some(Value::Int(count))) = (replies.pop(), replies.pop()) else {
                bail!("Redis at {} gave a reply that is not Redis's", self.endpoint);
            };
            (values, existing) = (found.into_iter().map(Found::of).collect(), count as usize);
        }
        if values.iter().filter(|&value| *value != Found::Missing).count() != existing {
            self.find_wrong_types(&strings, &mut values).await?;
        }
        let (mut others, mut values) = (replies.into_iter().skip(skipped).map(Found::of), values.into_iter());
        let next = |read: &Read| if matches!(read, Read::Get(_)) { values.next() } else { others.next() };
        Ok(reads.iter().map(next).map(Option::unwrap_or_default).collect())
    }

    async fn find_wrong_types(&self, keys: &[&String], values: &mut [Found]) -> Result<()> {
        let missing: Vec<_> = keys.iter().zip(values).filter(|(_, value)| **value == Found::Missing).collect();
        let mut commands = Pipeline::new();
        for (key, _) in &missing {
            commands.cmd("STRLEN").arg(key);
        }
        for ((_, value), reply) in missing.into_iter().zip(self.send(&commands).await?) {
            if matches!(reply, Value::ServerError(_)) {
                *value = Found::WrongType;
            }
        }
        Ok(())
    }
}
