//! Which formats there are, and which of them a line is in.

use super::format::{Format, Sayings};
use super::pattern::{Pattern, Patterns};
use super::{dhcpd, dnsmasq, kea, kea_forensic};
use crate::syslog::{self, Rejection};
use anyhow::Result;
use regex::bytes::Regex;
use std::sync::{Arc, LazyLock};

const FORMATS: [Format; 4] = [dhcpd::FORMAT, kea::FORMAT, kea_forensic::FORMAT, dnsmasq::FORMAT];

/// The formats of single lines.
#[derive(Clone, Debug)]
pub struct Formats {
    patterns: Arc<Patterns>,
}

impl Default for Formats {
    fn default() -> Self {
        Formats::with(&[]).expect("the shipped patterns are valid")
    }
}

impl Formats {
    /// A site's `own` patterns go before all else.
    pub fn with(own: &[Pattern]) -> Result<Formats> {
        Ok(Formats { patterns: Arc::new(Patterns::new(own)?) })
    }

    /// The kinds of log that a host may have, beside its DHCPUSER lines.
    pub fn kinds(&self) -> Vec<&'static str> {
        let mut kinds = Vec::from_iter(FORMATS.iter().flat_map(|it| it.kinds).chain(self.patterns.kinds()));
        kinds.sort_unstable();
        kinds.dedup();
        kinds
    }

    /// Reads `text` from its start. `None` where no format takes it.
    #[inline]
    pub(crate) fn read(&self, text: &[u8], out: &mut Sayings) -> Option<Result<(), Rejection>> {
        let coded = |out: &mut Sayings| {
            FORMATS.iter().find_map(|format| match (format.read)(text, out) {
                Ok(()) if out.count() == 0 => None,
                result => {
                    out.kind = format.kinds[usize::from(out.is_v6)];
                    Some(result)
                }
            })
        };
        self.patterns.read_own(text, out).or_else(|| coded(out)).or_else(|| self.patterns.read_shipped(text, out))
    }

    /// The same for a line without a header, which must then have a time of its own.
    pub(crate) fn read_bare(&self, line: &[u8], out: &mut Sayings) -> Option<Result<(), Rejection>> {
        self.patterns.read_dated(line, out)
    }

    /// Whether `text` has words that only a lease line has.
    pub fn has_marker(text: &[u8]) -> bool {
        static MARKERS: LazyLock<Regex> = LazyLock::new(|| {
            let markers = FORMATS.iter().flat_map(|format| format.markers).copied().chain(["\tAcct-Status-Type = "]);
            let markers = markers.chain(Patterns::markers());
            Regex::new(&Vec::from_iter(markers.map(regex::escape)).join("|")).expect("they are escaped")
        });
        syslog::has_word(text) || MARKERS.is_match(text)
    }
}
