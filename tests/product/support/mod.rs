//! What the tests share: a private Redis, the binary, made-up logs, and a plain model of the rule.

pub mod binary;
pub mod expected;
pub mod keys;
pub mod model;
pub mod process;
pub mod proxied;
pub mod rig;
pub mod server;
pub mod syslog;

use std::time::{Duration, Instant};

/// Polls until `condition` holds. The limit is only there to end a test that hangs.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
