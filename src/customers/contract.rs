//! A row of the table, and the rule by which rows name a holder's customer.

use crate::time::Span;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What a row or a holder is known by, as answers show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names {
    pub circuit: Option<String>,
    pub node: Option<String>,
    pub user: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub customer: String,
    pub names: Names,
    pub span: Span,
}

/// What rows are filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// On one node, or on any.
    Circuit(&'a str, Option<&'a str>),
    User(&'a str),
    /// All that is behind it, as where the remote id names the home.
    Node(&'a str),
}

/// Rows by their keys.
pub type Customers<'a> = hashbrown::HashMap<Key<'a>, Vec<Contract>>;

impl Names {
    /// Where a row with these names is filed.
    pub fn own_keys(&self) -> impl Iterator<Item = Key<'_>> {
        let (circuit, node, user) = (self.circuit.as_deref(), self.node.as_deref(), self.user.as_deref());
        let alone = node.filter(|_| circuit.is_none() && user.is_none());
        [circuit.map(|circuit| Key::Circuit(circuit, node)), user.map(Key::User), alone.map(Key::Node)]
            .into_iter()
            .flatten()
    }

    /// Where the rows about a holder with these names may be.
    pub fn keys_to_search(&self) -> impl Iterator<Item = Key<'_>> {
        let (circuit, node, user) = (self.circuit.as_deref(), self.node.as_deref(), self.user.as_deref());
        let on_node = circuit.zip(node).map(|(circuit, node)| Key::Circuit(circuit, Some(node)));
        [circuit.map(|circuit| Key::Circuit(circuit, None)), on_node, user.map(Key::User), node.map(Key::Node)]
            .into_iter()
            .flatten()
    }

    fn contradict(&self, other: &Names) -> bool {
        [(&self.circuit, &other.circuit), (&self.node, &other.node), (&self.user, &other.user)]
            .iter()
            .any(|pair| matches!(pair, (Some(own), Some(other)) if own != other))
    }
}

/// The customer whose rows hold both ends of `span` for one of the `holders`. The error says that rows of several
/// customers reach into it.
pub fn sole_customer<'a>(
    holders: &'a [Names],
    span: Span,
    rows: &'a Customers<'a>,
) -> Result<Option<&'a str>, Overlap> {
    let about = |holder: &'a Names| {
        let filed = holder.keys_to_search().filter_map(|key| rows.get(&key)).flatten();
        filed.filter(|row| row.span.overlaps(span) && !row.names.contradict(holder))
    };
    let found = Vec::from_iter(holders.iter().flat_map(about));
    if BTreeSet::from_iter(found.iter().map(|row| &row.customer)).len() > 1 {
        return Err(Overlap);
    }
    let is_held_at = |time| found.iter().any(|row| row.span.contains(time));
    Ok(found.first().filter(|_| is_held_at(span.from) && is_held_at(span.to)).map(|row| &*row.customer))
}

#[derive(Debug, PartialEq, Eq)]
pub struct Overlap;
