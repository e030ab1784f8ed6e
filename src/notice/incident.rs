//! What each format of notice comes down to.

/// As the notice wrote it. What it lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Incident {
    /// The format, such as `ACNS`.
    pub kind: &'static str,
    /// The sender's name for the case.
    pub reference: String,
    pub address: String,
    /// The port on that address, never the one that it spoke to.
    pub port: String,
    pub protocol: String,
    /// When it happened, never when it was reported.
    pub time: String,
    /// Why it must not be answered.
    pub fault: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    Reference,
    Address,
    Port,
    Protocol,
    Time,
}

impl Incident {
    pub(super) fn new(kind: &'static str) -> Self {
        Incident { kind, ..Incident::default() }
    }

    /// A field that comes twice must agree with itself.
    pub(super) fn set(&mut self, field: Field, value: &str) {
        let (slot, what) = match field {
            Field::Reference => (&mut self.reference, None),
            Field::Address => (&mut self.address, Some("addresses")),
            Field::Port => (&mut self.port, Some("ports")),
            Field::Protocol => (&mut self.protocol, Some("protocols")),
            Field::Time => (&mut self.time, Some("times")),
        };
        let value = value.trim();
        if slot.is_empty() {
            *slot = value.into();
        } else if let Some(what) = what.filter(|_| !value.is_empty() && slot != value) {
            self.fault = Some(format!("the notice gives two {what} for one incident. Ask its sender which is right"));
        }
    }
}
