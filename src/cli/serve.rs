//! `serve`, and the server's settings, which `run` shares.

use super::settings::{Answering, Counting, Global, Silence};
use super::{Exit, output};
use crate::daemon::{self, Status};
use crate::http::{self, AuditLog, Server, Tokens};
use crate::store::Unavailable;
use anyhow::{Context, Result, ensure};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve. A port alone is on loopback
    #[arg(long, env = "LEASEDEX_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:8067", value_parser = address)]
    listen: String,
    #[command(flatten)]
    serving: Serving,
    #[command(flatten)]
    silence: Silence,
    #[command(flatten)]
    counting: Counting,
}

#[derive(clap::Args)]
pub struct Serving {
    /// A file of `name:token` lines [default: make a token for this run, and print a link that signs in]
    #[arg(long, env = "LEASEDEX_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The file in which each question over HTTP is recorded [default: audit.log in a systemd unit's
    /// LogsDirectory, or else standard error]
    #[arg(long, env = "LEASEDEX_AUDIT_LOG", value_name = "FILE")]
    audit_log: Option<PathBuf>,
    #[command(flatten)]
    answering: Answering,
}

pub async fn run(args: Args, global: &Global) -> Result<Exit> {
    let mut stop = daemon::stop_signal()?;
    let server = args.serving.start(&args.listen, &args.silence, &args.counting, None, global)?;
    let checked = tokio::select! {
        store = global.store() => store.map(drop),
        _ = stop.wait_for(|&stop| stop) => Ok(()),
    };
    match checked {
        // Redis may just be slower to start. A wrong password or a newer format will not pass.
        Err(error) if error.downcast_ref::<Unavailable>().is_none_or(|fault| fault.is_login) => return Err(error),
        Err(error) => tracing::warn!("{error}. Waiting"),
        Ok(()) => {}
    }
    // Outside systemd there is nobody to tell.
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
    let _ = stop.wait_for(|&stop| stop).await;
    server.stop()?;
    Ok(Exit::Success)
}

impl Serving {
    pub fn start(
        &self,
        listen: &str,
        silence: &Silence,
        counting: &Counting,
        daemon: Option<Arc<Status>>,
        global: &Global,
    ) -> Result<Server> {
        let (tokens, made) = match &self.token_file {
            Some(path) => (Tokens::read(path)?, None),
            None => Tokens::for_this_run().map(|(tokens, token)| (tokens, Some(token)))?,
        };
        let options = http::Options {
            endpoint: global.endpoint()?,
            zone: global.zone()?,
            answering: self.answering.options(silence, usize::MAX),
            counters: counting.settings(),
            tokens,
            audit_log: AuditLog::new(self.audit_log.clone().or_else(units_audit_log).as_deref())?,
            daemon,
        };
        let listener = TcpListener::bind(listen)
            .with_context(|| format!("cannot listen on {listen}. Name another address with --listen"))?;
        let bound = listener.local_addr()?;
        let server = Server::start(listener, options)?;
        tracing::info!("serving on http://{bound}/");
        if !bound.ip().is_loopback() {
            tracing::warn!("tokens and answers cross the network unencrypted. Put a TLS proxy in front");
        }
        if let Some(token) = made {
            // On standard output, so that the token is in neither the log nor the audit log.
            output::line(format_args!("Sign in at http://{}/#token={token}", reachable(bound)))?;
        }
        Ok(server)
    }
}

/// systemd names a unit's log folders in this variable. A flag in the unit would win over the settings file.
fn units_audit_log() -> Option<PathBuf> {
    let folder = std::env::split_paths(&std::env::var_os("LOGS_DIRECTORY")?).find(|folder| folder.is_absolute())?;
    Some(folder.join("audit.log"))
}

pub fn address(text: &str) -> Result<String> {
    let (host, port) = text.trim().rsplit_once(':').unwrap_or(("", text.trim()));
    ensure!(
        port.parse::<u16>().is_ok() && !host.contains('/'),
        "write HOST:PORT, such as 127.0.0.1:8067 or [::1]:8067"
    );
    Ok(format!("{}:{port}", if host.is_empty() { "127.0.0.1" } else { host }))
}

/// Browsers do not open `0.0.0.0`.
fn reachable(mut bound: SocketAddr) -> SocketAddr {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    bound
}
