//! The keys that only format 1 and the upgrade have.

use crate::database::Schema;
use crate::store::keys::{self, LATEST, TIP};
use std::borrow::Cow;

/// An address's runs before those of its tip.
pub const RUNS: &str = "leasedex:v1:runs:";
pub const COVERAGE: &str = "leasedex:{v1}:coverage";
pub const TALLY: &str = "leasedex:{v1}:tally";
/// An old writer that sends many turns at once notices another only by losing this key.
pub const BATON: &str = "leasedex:{v1}:baton";
/// The coverage as it was when the upgrade began. An old writer that goes on after that skips the lines of
/// converted addresses, and would still vouch for them.
pub const SAVED_COVERAGE: &str = "leasedex:{v1}:upgrade";

/// On a Cluster, the runs lie beside the tip and are written with it.
pub static SCHEMA: Schema = Schema {
    on_cluster: |key| match key.strip_prefix(RUNS) {
        Some(name) => format!("{RUNS}{{{LATEST}{name}}}").into(),
        None => (keys::SCHEMA.on_cluster)(key),
    },
    from_cluster: |key| match key.strip_prefix(RUNS) {
        Some(_) => (keys::SCHEMA.from_cluster)(&as_tip(key)).replacen(TIP, RUNS, 1).into(),
        None => (keys::SCHEMA.from_cluster)(key),
    },
    step: |key| (keys::SCHEMA.step)(&as_tip(key)),
    family: |key| key.strip_prefix(RUNS).unwrap_or_else(|| (keys::SCHEMA.family)(key)),
    ..keys::SCHEMA
};

fn as_tip(key: &str) -> Cow<'_, str> {
    key.strip_prefix(RUNS).map_or(key.into(), |name| keys::of(TIP, name).into())
}
