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

/// One seed, or as many as `LEASEDEX_TEST_SEEDS` says.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("LEASEDEX_TEST_SEEDS").map_or(1, |count| count.parse().expect("a number of seeds"))
}

/// A text with LF, and then with CRLF. What is packed or in UTF-16 stays as it is.
pub fn with_each_line_end(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let lines = file.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let with = |end: &str| Vec::from_iter(lines.clone()).join(end.as_bytes());
    if file.contains(&0) { vec![file.to_vec()] } else { vec![with("\n"), with("\r\n")] }.into_iter()
}
