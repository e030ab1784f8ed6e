//! Where a server logs DHCPUSER lines through a hook, its own lines count no second time.

use crate::time::{MINUTE, Time};
use hashbrown::HashMap;

/// A hook is not called for each line, so it has gone only after so many lines, over so long, without one of its own.
const LINES: u32 = 8;
const LENGTH: Time = MINUTE;

/// One server on one host. A hook logs under its server's name.
#[inline]
pub(super) fn speaker(host: &[u8], program: &[u8]) -> u64 {
    let server = [&b"kea"[..], b"dnsmasq"].into_iter().find(|name| program.starts_with(name)).unwrap_or(program);
    xxhash_rust::xxh3::xxh3_64_with_seed(host, xxhash_rust::xxh3::xxh3_64(server)) & !1
}

/// A speaker's part for IPv4 or IPv6, either of which may have a hook.
#[inline]
pub(super) fn in_family(speaker: u64, is_v6: bool) -> u64 {
    speaker | u64::from(is_v6)
}

/// A server's own lines since its hook's last one.
#[derive(Clone, Copy, Default)]
pub(super) struct Unmatched {
    since: Option<Time>,
    lines: u32,
}

impl Unmatched {
    /// Says whether they now show that there is no hook.
    pub fn add(&mut self, time: Time, lines: u32) -> bool {
        self.lines = self.lines.saturating_add(lines);
        time - *self.since.get_or_insert(time) >= LENGTH && self.lines >= LINES
    }
}

/// For each speaker that has been heard, what it has logged since its hook did, if it has one.
#[derive(Default)]
pub(super) struct Hooks(HashMap<u64, Option<Unmatched>>);

pub(super) enum Own {
    Counts,
    Repeats,
    /// The hook has logged nothing since this time.
    CountsAgain(Time),
}

impl Hooks {
    pub fn hooked(&self) -> Vec<u64> {
        let mut hooked = Vec::from_iter(self.0.iter().filter(|(_, it)| it.is_some()).map(|(&speaker, _)| speaker));
        hooked.sort_unstable();
        hooked
    }

    pub fn knows(&self, speaker: u64) -> bool {
        self.0.contains_key(&speaker)
    }

    #[inline]
    pub fn set(&mut self, speaker: u64, has_hook: bool) {
        self.0.insert(speaker, has_hook.then(Unmatched::default));
    }

    /// For some of a server's own lines.
    pub fn judge(&mut self, speaker: u64, time: Time, lines: u32) -> Own {
        let Some(state) = self.0.get_mut(&speaker).filter(|state| state.is_some()) else { return Own::Counts };
        match state.take_if(|unmatched| unmatched.add(time, lines)) {
            Some(unmatched) => Own::CountsAgain(unmatched.since.unwrap_or(time)),
            None => Own::Repeats,
        }
    }
}
