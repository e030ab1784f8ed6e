//! The settings by which logs are read.

use super::formats::{Formats, RadiusSettings};
use super::lease_times::LeaseTimes;
use super::sink::Logged;
use crate::lease::{Fields, Holder};

/// What is taken from lines.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// The only programs whose lines count, or none for all.
    pub programs: Vec<String>,
    /// Circuits that stand for no circuit.
    pub no_circuit: Vec<String>,
    pub lease_times: LeaseTimes,
    pub radius: RadiusSettings,
    pub formats: Formats,
}

impl Wanted {
    pub fn holder(&self, Logged { fields, .. }: &Logged) -> Holder {
        let is_none = self.no_circuit.iter().any(|name| name.as_bytes() == fields.circuit);
        Holder::of(Fields { circuit: if is_none { b"" } else { fields.circuit }, ..*fields })
    }
}
