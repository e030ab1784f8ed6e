//! Where Redis is, and how to log in there.

use super::advised::Advised;
use super::unavailable::Unavailable;
use anyhow::{Context, Result, ensure};
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, ConnectionAddr, ConnectionInfo, IntoConnectionInfo,
    ProtocolVersion, RedisConnectionInfo, RedisError, RedisResult, TlsCertificates,
};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
pub(super) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const SENTINEL_PORT: u16 = 26379;
const URL_FORMS: &str = "Write redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://…, \
    redis+sentinel://[USER:PASSWORD@]HOST[:PORT],…/NAME[/DB] or unix:///PATH[?db=DB], \
    with any / ? # @ in the password as %XX";

/// Where Redis is. It shows as its addresses alone, never with a password.
#[derive(Clone)]
pub struct Endpoint(Arc<Settings>);

#[derive(Clone)]
struct Settings {
    /// One server, or some nodes of a Cluster, or the Sentinels.
    hosts: Vec<ConnectionAddr>,
    /// The login and database.
    info: ConnectionInfo,
    /// The name that the Sentinels know the master by.
    master: Option<String>,
    sentinel_user: Option<String>,
    sentinel_password: Option<String>,
    certificates: TlsCertificates,
    masters: KnownMasters,
}

/// A Cluster's masters as they were last seen, for when none of the hosts in the URL is up. Clones share them.
#[derive(Clone, Default)]
pub struct KnownMasters(Arc<Mutex<Vec<ConnectionAddr>>>);

impl KnownMasters {
    pub(super) fn get(&self) -> Vec<ConnectionAddr> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn set(&self, masters: Vec<ConnectionAddr>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = masters;
    }
}

impl Endpoint {
    pub fn new(url: &str, password_file: Option<&Path>) -> Result<Self> {
        let not_url = || Advised::new("--redis is not a Redis URL", URL_FORMS);
        let (urls, master) = split_url(url.trim()).ok_or_else(not_url)?;
        // The library's own message may quote the URL, password and all.
        let infos: RedisResult<Vec<_>> = urls.into_iter().map(String::into_connection_info).collect();
        let infos = infos.map_err(|_| not_url())?;
        let mut login = infos[0].redis_settings().clone().set_protocol(ProtocolVersion::RESP2).set_skip_set_lib_name();
        if let Some(password) = read_password(password_file)? {
            login = login.set_password(password);
        }
        let tcp = infos[0].tcp_settings().clone().set_nodelay(true);
        Ok(Endpoint(Arc::new(Settings {
            hosts: infos.iter().map(|info| info.addr().clone()).collect(),
            info: infos[0].clone().set_redis_settings(login).set_tcp_settings(tcp),
            master,
            sentinel_user: None,
            sentinel_password: None,
            certificates: TlsCertificates { client_tls: None, root_cert: None },
            masters: KnownMasters::default(),
        })))
    }

    /// Trusts only the CAs in `ca_file`, and shows the certificate and key of `identity`. All are PEM files.
    pub fn with_certificates(mut self, ca_file: Option<&Path>, identity: Option<(&Path, &Path)>) -> Result<Self> {
        if ca_file.is_none() && identity.is_none() {
            return Ok(self);
        }
        ensure!(
            self.is_tls(),
            Advised::new("a certificate is named, but --redis does not use TLS", "Start it with rediss")
        );
        let client = |(certificate, key)| -> Result<_> {
            let client_cert = read_pem(certificate, "CERTIFICATE")?;
            Ok(ClientTlsConfig { client_cert, client_key: read_pem(key, "PRIVATE KEY")? })
        };
        Arc::make_mut(&mut self.0).certificates = TlsCertificates {
            root_cert: ca_file.map(|path| read_pem(path, "CERTIFICATE")).transpose()?,
            client_tls: identity.map(client).transpose()?,
        };
        self.client(self.0.info.clone()).context("cannot use the certificates for Redis")?;
        Ok(self)
    }

    pub fn with_sentinel_login(mut self, user: Option<&str>, password_file: Option<&Path>) -> Result<Self> {
        let settings = Arc::make_mut(&mut self.0);
        settings.sentinel_user = user.filter(|user| !user.is_empty()).map(String::from);
        settings.sentinel_password = read_password(password_file)?;
        Ok(self)
    }

    pub fn with_known_masters(mut self, masters: &KnownMasters) -> Self {
        Arc::make_mut(&mut self.0).masters = masters.clone();
        self
    }

    pub(super) fn hosts(&self) -> &[ConnectionAddr] {
        &self.0.hosts
    }

    pub(super) fn known_masters(&self) -> &KnownMasters {
        &self.0.masters
    }

    pub(super) fn master_name(&self) -> Option<&str> {
        self.0.master.as_deref()
    }

    fn is_tls(&self) -> bool {
        matches!(self.0.info.addr(), ConnectionAddr::TcpTls { .. })
    }

    /// The address of a server that another has named.
    pub(super) fn address(&self, host: &str, port: u16) -> ConnectionAddr {
        match *self.0.info.addr() {
            ConnectionAddr::TcpTls { insecure, .. } => {
                ConnectionAddr::TcpTls { host: host.into(), port, insecure, tls_params: None }
            }
            _ => ConnectionAddr::Tcp(host.into(), port),
        }
    }

    pub(super) async fn dial(&self, address: &ConnectionAddr) -> Result<MultiplexedConnection> {
        let login = self.0.info.redis_settings().clone();
        self.dial_as(address, login).await.map_err(|error| self.not_greeted(address, &error))
    }

    /// A server that rejects a client certificate may hang up before its reason can be read.
    pub(super) fn not_greeted(&self, address: &ConnectionAddr, error: &RedisError) -> anyhow::Error {
        let fault = Unavailable::at(address, error);
        let is_cut_off = error.is_connection_dropped() && !error.is_connection_refusal();
        match fault.downcast_ref() {
            Some(Unavailable { is_login: false, .. }) if self.is_tls() && is_cut_off => Unavailable::because(
                format!("Redis at {address} hung up ({error})"),
                "Check that it speaks TLS, and trusts the --redis-cert-file",
            ),
            _ => fault,
        }
    }

    /// A Sentinel may have no password, a login of its own, or the master's login.
    pub(super) async fn dial_sentinel(&self, address: &ConnectionAddr) -> RedisResult<MultiplexedConnection> {
        let nobody = RedisConnectionInfo::default().set_skip_set_lib_name();
        if let Some(user) = &self.0.sentinel_user {
            let password = self.0.sentinel_password.as_deref().or(self.0.info.redis_settings().password());
            // A user with `nopass` takes any password, but without one no login is sent.
            return self.dial_as(address, nobody.set_username(user).set_password(password.unwrap_or("none"))).await;
        }
        let mut connection = self.dial_as(address, nobody.clone()).await?;
        match (redis::cmd("PING").exec_async(&mut connection).await, &self.0.sentinel_password) {
            (Err(error), _) if error.code() != Some("NOAUTH") => Err(error),
            (Err(_), Some(password)) => self.dial_as(address, nobody.set_password(password)).await,
            (Err(_), None) => self.dial_as(address, self.0.info.redis_settings().clone().set_db(0)).await,
            (Ok(()), _) => Ok(connection),
        }
    }

    async fn dial_as(
        &self,
        address: &ConnectionAddr,
        login: RedisConnectionInfo,
    ) -> RedisResult<MultiplexedConnection> {
        let client = self.client(self.0.info.clone().set_addr(address.clone()).set_redis_settings(login))?;
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(RESPONSE_TIMEOUT));
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    fn client(&self, info: ConnectionInfo) -> RedisResult<Client> {
        if !self.is_tls() {
            return Client::open(info);
        }
        Client::build_with_tls(info, self.0.certificates.clone())
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hosts: Vec<String> = self.hosts().iter().map(ConnectionAddr::to_string).collect();
        out.write_str(&hosts.join(","))?;
        self.master_name().map_or(Ok(()), |name| write!(out, "/{name}"))
    }
}

/// A plain URL for each host that `url` lists, and the master's name if they are Sentinels.
fn split_url(url: &str) -> Option<(Vec<String>, Option<String>)> {
    let (scheme, rest) = url.split_once(':')?;
    if scheme.ends_with("unix") {
        return Some((vec![url.into()], None));
    }
    let rest = rest.strip_prefix("//")?;
    let (authority, mut tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // Then the password has one of those three, and its start would be shown as the host.
    if tail.contains('@') {
        return None;
    }
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let mut master = None;
    if scheme.ends_with("+sentinel") {
        let path = tail.strip_prefix('/')?;
        let name;
        (name, tail) = path.split_at(path.find(['/', '?', '#']).unwrap_or(path.len()));
        master = Some(Some(name.to_owned()).filter(|name| !name.is_empty())?);
    }
    let plain = |host: &str| {
        let lacks_port = master.is_some() && (host.ends_with(']') || !host.contains(':'));
        let port = if lacks_port { format!(":{SENTINEL_PORT}") } else { String::new() };
        format!("{}://{login}{}{port}{tail}", scheme.trim_end_matches("+sentinel"), host.trim())
    };
    Some((hosts.split(',').map(plain).collect(), master))
}

fn read_text(path: &Path) -> std::io::Result<String> {
    let mut text = String::new();
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    std::io::Read::read_to_string(&mut decoder.strip_bom(true).build(std::fs::File::open(path)?), &mut text)?;
    Ok(text)
}

fn read_password(path: Option<&Path>) -> Result<Option<String>> {
    let Some(path) = path else { return Ok(None) };
    let text = read_text(path).with_context(|| format!("cannot read the Redis password from {}", path.display()))?;
    Ok(text.split(['\r', '\n']).next().map(str::trim_end).filter(|line| !line.is_empty()).map(String::from))
}

fn read_pem(path: &Path, label: &str) -> Result<Vec<u8>> {
    let text = read_text(path).with_context(|| format!("cannot read {} as a PEM file", path.display()))?;
    ensure!(
        text.contains(&format!("{label}-----")),
        "{} holds no {} in PEM form",
        path.display(),
        label.to_lowercase()
    );
    Ok(text.into())
}
