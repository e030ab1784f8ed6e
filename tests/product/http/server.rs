//! The real server on a free port, and a client for it.

use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use ureq::http::{HeaderMap, Request};

pub struct Server {
    pub process: Process,
    pub address: String,
    pub token: String,
    pub audit_log: PathBuf,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Server {
    pub fn start(redis: &Redis) -> Self {
        Self::of(redis.leasedex(&["serve"]), redis.path("audit.log"))
    }

    /// `command` is `serve` or `run`. The token is that of the sign-in link, unless it has a token file.
    pub fn of(mut command: Command, audit_log: PathBuf) -> Self {
        let has_link = !command.get_args().any(|word| word == "--token-file");
        let process = Process::start(command.args(["--listen", "0", "--audit-log"]).arg(&audit_log));
        let after =
            |text: String, start: &str, end: char| Some(text.split_once(start)?.1.split_once(end)?.0.to_owned());
        let address = || after(process.stderr(), "serving on http://", '/');
        let token = || after(process.stdout(), "#token=", '\n');
        wait_until("it serves", || address().is_some() && (!has_link || token().is_some()));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        Server { address: address().unwrap(), token: token().unwrap_or_default(), process, audit_log, agent }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        // The server may close a connection whose body it did not read.
        let response = match body {
            "" if !matches!(method, "POST" | "PUT" | "PATCH") => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.header("connection", "close").body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, body: body.read_to_string().unwrap() }
    }

    pub fn open(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    /// With the token, below `/api/v1/`.
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", &format!("/api/v1/{path}"), &[("authorization", &format!("Bearer {}", self.token))], "")
    }

    pub fn upload(&self, query: &str, table: &str) -> Reply {
        self.post(&format!("lookup?{query}"), table)
    }

    /// As [`Self::get`].
    pub fn post(&self, path: &str, body: &str) -> Reply {
        self.send("POST", &format!("/api/v1/{path}"), &[("authorization", &format!("Bearer {}", self.token))], body)
    }

    pub fn audited(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.audit_log).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!((self.status, self.header("content-type")), (200, "application/json"), "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// Checks that it is an error in JSON whose message has `text`.
    #[track_caller]
    pub fn fails(self, status: u16, text: &str) -> Self {
        assert_eq!((self.status, self.header("content-type")), (status, "application/json"), "{}", self.body);
        let error: Value = serde_json::from_str(&self.body).unwrap();
        assert!(error["error"].as_str().unwrap().contains(text), "`{text}` is not in {error}");
        self
    }
}
