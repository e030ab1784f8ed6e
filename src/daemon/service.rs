//! Being a good service: readiness, the watchdog and a status line.

use super::Status;
use super::every::Every;
use crate::follow::Follower;
use crate::index::{ReadTotals, Totals};
use crate::store::{Health, ServerHealth, Unavailable};
use crate::time;
use sd_notify::NotifyState;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const REPORT: Duration = Duration::from_secs(1);
/// Start-up is over when Redis has answered, or else after this long, so that a boot is not held up.
const READY_ANYWAY: Duration = Duration::from_secs(30);
const REMIND: Duration = Duration::from_secs(60);

pub(super) struct Service {
    status: Arc<Status>,
    started: Instant,
    is_ready: bool,
    report: Every,
    /// The fault of Redis that is being waited out, and when to speak of it again.
    fault: Option<(String, Every)>,
    has_checked_persistence: bool,
}

impl Service {
    pub fn new(status: Arc<Status>) -> Self {
        let report = Every(sd_notify::watchdog_enabled().map_or(REPORT, |limit| REPORT.min(limit / 4)), None);
        Service {
            status,
            started: Instant::now(),
            is_ready: false,
            report,
            fault: None,
            has_checked_persistence: false,
        }
    }

    pub fn check_persistence(&mut self, health: &Health) {
        if !std::mem::replace(&mut self.has_checked_persistence, true)
            && health.0.iter().any(ServerHealth::lacks_persistence)
        {
            tracing::warn!(
                "Redis has no persistence, so its next restart loses every lease. Set `appendonly yes` there"
            );
        }
    }

    /// After each round. `indexed` is since the last.
    pub fn working(&mut self, follower: &Follower, indexed: Totals, read: &ReadTotals) {
        let lines = self.status.lines_indexed.fetch_add(indexed.indexed, Relaxed) + indexed.indexed;
        self.status.conflicts.fetch_add(indexed.conflicts.max(0) as u64, Relaxed);
        self.status.lines_rejected.store(read.rejected, Relaxed);
        if self.fault.take().is_some() {
            tracing::info!("Redis is back. Catching up from the logs");
        }
        if !self.is_ready {
            tracing::info!("following {}", follower.name().as_deref().unwrap_or("standard input"));
        }
        if self.report.is_due() || !self.is_ready {
            let unread = self.measure(follower);
            let newest = read.span.map_or(String::new(), |span| format!(" up to {}", time::utc(span.to)));
            let (rejected, gaps) = (read.rejected, follower.gaps());
            self.notify(
                true,
                &format!("{lines} lines indexed{newest}, {rejected} rejected, {gaps} gaps, {unread} bytes unread"),
            );
        }
    }

    /// After each failure to use Redis. Says whether it is the first since work went well.
    pub fn waiting(&mut self, fault: &Unavailable, follower: &Follower) -> bool {
        let (was_working, text) = (self.fault.is_none(), fault.to_string());
        self.fault.take_if(|(said, _)| *said != text);
        if self.fault.get_or_insert((text, Every(REMIND, None))).1.is_due() {
            tracing::warn!("{fault}. Waiting; the lines stay in the logs");
        }
        self.measure(follower);
        self.notify(self.started.elapsed() > READY_ANYWAY, &format!("Waiting: {fault}"));
        was_working
    }

    pub fn stopping(&self) {
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
    }

    fn measure(&self, follower: &Follower) -> u64 {
        let unread = follower.unread_bytes();
        self.status.unread_bytes.store(unread, Relaxed);
        self.status.gaps.store(follower.gaps(), Relaxed);
        unread
    }

    fn notify(&mut self, is_ready: bool, status: &str) {
        let status = status.replace('\n', " ");
        let mut states = vec![NotifyState::Status(&status), NotifyState::Watchdog];
        if is_ready && !std::mem::replace(&mut self.is_ready, true) {
            states.insert(0, NotifyState::Ready);
        }
        // Outside systemd there is nobody to tell.
        let _ = sd_notify::notify(&states);
    }
}
