//! TLS with a private CA and client certificates.

use super::client::{Client, parts};
use super::commands;
use super::node::Node;
use crate::support::binary::Outcome;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// A CA, and a certificate from it for 127.0.0.1 that serves both ends.
pub struct Authority(TempDir);

impl Authority {
    pub fn new() -> Self {
        let authority = Authority(tempfile::tempdir().unwrap());
        let extensions = "[req]\ndistinguished_name=name\n[name]\n\
            [ca]\nbasicConstraints=critical,CA:TRUE\n[end]\nsubjectAltName=IP:127.0.0.1\n";
        fs::write(authority.path("openssl.cnf"), extensions).unwrap();
        for (name, signer) in [("ca", ""), ("end", "-CA ca.pem -CAkey ca.key")] {
            let line = format!(
                "req -x509 -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}-{} \
                 -extensions {name} -keyout {name}.key -out {name}.pem {signer}",
                fastrand::u32(..)
            );
            Outcome::of(Command::new("openssl").args(line.split_whitespace()).current_dir(&authority.0)).exits(0);
        }
        authority
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// For a node that speaks only TLS, and asks for a client certificate.
    pub fn settings(&self) -> String {
        let [ca, certificate, key] = ["ca.pem", "end.pem", "end.key"].map(|name| self.path(name));
        format!(
            "port 0\ntls-port PORT\ntls-ca-cert-file {ca:?}\ntls-cert-file {certificate:?}\ntls-key-file {key:?}\n\
             tls-cluster yes\ntls-replication yes\n"
        )
    }

    pub fn client(&self, url: String) -> Client {
        self.identify(&Client::of(url).with("CA_FILE", self.path("ca.pem")))
    }

    fn identify(&self, client: &Client) -> Client {
        client.with("CERT_FILE", self.path("end.pem")).with("KEY_FILE", self.path("end.key"))
    }
}

fn url(node: &Node) -> String {
    format!("rediss://{}", node.port.address())
}

#[test]
fn every_command_works_with_a_private_ca_and_a_client_certificate() {
    let authority = Authority::new();
    let node = Node::start(&authority.settings());
    let client = authority.client(url(&node));
    commands::all_work(&client, &client);
}

#[test]
fn the_ca_alone_is_enough_where_the_server_asks_for_no_certificate() {
    let (authority, [lines]) = (Authority::new(), parts(10, 5));
    let node = Node::start(&format!("{}tls-auth-clients no\ntls-protocols TLSv1.2", authority.settings()));
    Client::of(url(&node)).with("CA_FILE", authority.path("ca.pem")).replay(&lines);
    Outcome::of(Client::of(url(&node)).command("export").env("SSL_CERT_FILE", authority.path("ca.pem"))).exits(0);
}

#[test]
fn pem_files_may_be_joined_and_saved_by_windows() {
    let (authority, other, [lines]) = (Authority::new(), Authority::new(), parts(10, 5));
    let node = Node::start(&authority.settings());
    let join = |name, paths: [PathBuf; 2]| {
        let text = paths.map(|path| fs::read_to_string(path).unwrap()).concat().replace('\n', "\r\n");
        fs::write(node.path(name), format!("\u{feff}{text}")).unwrap();
        node.path(name)
    };
    let cas = join("cas", [other.path("ca.pem"), authority.path("ca.pem")]);
    let identity = join("identity", [authority.path("end.key"), authority.path("end.pem")]);
    Client::of(url(&node)).with("CA_FILE", cas).with("CERT_FILE", identity).replay(&lines);
}

#[test]
fn a_certificate_that_does_not_fit_is_named_as_the_cause() {
    let (authority, other) = (Authority::new(), Authority::new());
    let node = Node::start(&authority.settings());
    let (right, port) = (authority.client(url(&node)), node.port.number());
    for (client, cause) in [
        (right.with("CA_FILE", other.path("ca.pem")), "is not trusted"),
        (authority.client(format!("rediss://localhost:{port}")), "a host name that the certificate lists"),
        (Client::of(url(&node)).with("CA_FILE", authority.path("ca.pem")), "--redis-cert-file"),
        (other.identify(&right), "--redis-cert-file"),
        (right.with("KEY_FILE", other.path("end.key")), "that certificate's own key"),
        (right.with("CA_FILE", authority.path("ca.key")), "holds no certificate"),
        (right.with("KEY_FILE", authority.path("end.pem")), "holds no private key"),
        (authority.client(node.url()), "does not use TLS"),
        (Client::of(node.url()), "rediss://"),
    ] {
        client.run("export").exits(2).says(cause);
    }
}
