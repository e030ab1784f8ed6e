//! What to say when Redis cannot be reached or will not serve.

use super::advised::Advised;
use redis::{ErrorKind, RedisError};
use std::fmt;

/// Redis could not be reached or would not serve. Waiting may help, unlike with other errors.
#[derive(Debug)]
pub struct Unavailable {
    pub advised: Advised,
    /// It was reached, and one side did not accept the other's password or certificate.
    pub is_login: bool,
}

impl Unavailable {
    pub(super) fn because(cause: impl Into<String>, advice: &str) -> anyhow::Error {
        Unavailable { advised: Advised::new(cause, advice), is_login: false }.into()
    }

    pub(super) fn at(server: impl fmt::Display, error: &RedisError) -> anyhow::Error {
        let said = error.to_string();
        // A server that is full gives this as its reply to the first command, which may be the login.
        let is_full = said.contains("max number of clients");
        let refuses_login = !is_full && error.kind() == ErrorKind::AuthenticationFailed;
        let is_certificate = error.code().is_none()
            && ["Certificate", "certificate", "UnknownCA", "DecryptError"].iter().any(|word| said.contains(word));
        let is_unusable = error.kind() == ErrorKind::InvalidClientConfig && said.contains("TLS parameters");
        let (what, advice) = match error.code() {
            _ if is_full => ("has too many clients", "Close some, or raise its maxclients"),
            _ if is_unusable => (
                "cannot be shown the client certificate",
                "Give one of X.509 version 3 in --redis-cert-file, and that certificate's own key in --redis-key-file",
            ),
            _ if refuses_login => (
                "refused the login",
                "Check the user and password in --redis and --redis-password-file, \
                 or in --redis-sentinel-user and --redis-sentinel-password-file",
            ),
            _ if is_certificate && said.contains("alert") => {
                ("wants a client certificate that it trusts", "Give --redis-cert-file and --redis-key-file")
            }
            _ if is_certificate => (
                "has a certificate that is not trusted",
                "Give its CA in --redis-ca-file, and use a host name that the certificate lists",
            ),
            _ if said.contains("switch database") => ("has no such database", "Check the number in --redis"),
            Some("NOAUTH") => ("wants a password", "Give it in --redis or --redis-password-file"),
            Some(code) if code == "NOPERM" || said.contains("ACL") || said.contains("user executing") => {
                ("denied a command", "Give the Redis user the rights that the manual lists")
            }
            Some("LOADING") => ("is still loading its data", "Wait for it"),
            Some("READONLY" | "MASTERDOWN") => ("is a read-only replica", "Point --redis at the master"),
            Some(_) if said.contains("OOM") => {
                ("is out of memory", "Raise its maxmemory. After that, a shorter --retention frees some")
            }
            Some("MISCONF") => ("cannot save to its disk", "See its log"),
            Some("NOREPLICAS") => ("has too few replicas to take writes", "Bring them back"),
            Some("CLUSTERDOWN") => ("is in a Cluster that is down", "See `redis-cli --cluster check`"),
            Some("TRYAGAIN" | "ASK" | "MOVED") => {
                ("has a slot that is still being moved", "Wait, or end the move with `redis-cli --cluster fix`")
            }
            Some(_) => ("refused a command", "See its log"),
            None if error.is_timeout() => {
                ("does not answer", "Check that it is not hung or overloaded, and that rediss:// is for TLS only")
            }
            None => ("cannot be reached", "Check that it is running, and that --redis names it (rediss:// for TLS)"),
        };
        let advised = Advised::new(format!("Redis at {server} {what} ({})", said.trim_end_matches('.')), advice);
        let is_login = refuses_login || is_certificate || is_unusable || error.code() == Some("NOAUTH");
        Unavailable { advised, is_login }.into()
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.advised.fmt(out)
    }
}

impl std::error::Error for Unavailable {}
