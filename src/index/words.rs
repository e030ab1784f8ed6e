//! Lines that name no resource, such as a restart, and the resources that they bear on.
//!
//! Such a word is stored first, under its name. A resource's own lines then look for it there, and the resources that
//! have no line in the window are found through the index of tags. So the order in which they come does not matter.

use super::window::Window;
use crate::lease::{Action, Ledger, Resource, SourceId, Statement, Tag, Word};
use crate::store::{Depth, Stored, Turn, Writer};
use crate::time::{self, MINUTE, Span, Time};
use anyhow::Result;
use hashbrown::HashMap;
use std::collections::{BTreeMap, BTreeSet};

/// So many of the index's buckets are read at once, at most.
const BUCKETS_PER_TURN: usize = 256;

/// A resource, and the names of the words that may bear on it.
pub(super) type Told = (Resource, Vec<Tag>);

pub struct Words(HashMap<Tag, Ledger>);

impl Words {
    pub async fn load(names: impl Iterator<Item = Tag>, turn: &mut Turn<'_>) -> Result<Words> {
        let (names, mut ledgers) = (BTreeSet::from_iter(names), HashMap::new());
        let resources = Vec::from_iter(names.iter().copied().map(Resource::Name));
        for (name, loaded) in names.into_iter().zip(turn.load(&resources, Depth::Whole).await?) {
            let stored = loaded.map_err(|damage| turn.report(damage)).ok();
            ledgers.extend(stored.filter(|it| !it.ledger.events.is_empty()).map(|it| (name, it.ledger)));
        }
        Ok(Words(ledgers))
    }

    /// Those that may bear on `all`, less the ones within `span` of the sources that are `forgotten`.
    pub async fn left_for(
        all: &[Stored],
        span: Span,
        forgotten: impl Fn(SourceId) -> bool,
        turn: &mut Turn<'_>,
    ) -> Result<Words> {
        let mut words = Words::load(all.iter().flat_map(awaited), turn).await?;
        words.0.values_mut().for_each(|ledger| _ = ledger.forget(span, &forgotten));
        Ok(words)
    }

    /// Makes a resource's copies afresh. Without some of its lines it may need others, such as that of a restart
    /// which now ends a session whose Stop is gone.
    pub fn copy_again(&self, stored: &mut Stored) {
        if stored.resource.net().is_some() {
            let (words, ledger) = (self.under(awaited(stored)), &mut stored.ledger);
            ledger.events.retain(|event| !matches!(ledger.statements[event.statement].action, Action::Word(_)));
            ledger.add_copies_of(&words);
        }
    }

    /// In time order.
    pub fn under(&self, names: impl IntoIterator<Item = Tag>) -> Vec<(Time, &Statement)> {
        let mut words = Vec::from_iter(names.into_iter().filter_map(|name| self.0.get(&name)).flat_map(Ledger::iter));
        words.sort_by_key(|&(time, _)| time);
        words
    }
}

fn awaited(stored: &Stored) -> BTreeSet<Tag> {
    stored.ledger.statements.iter().flat_map(|said| said.awaited_names(stored.resource)).collect()
}

/// The resources that the window's words may bear on through lines of earlier windows.
pub(super) async fn to_be_told(window: &Window, writer: &mut Writer) -> Result<Vec<Told>> {
    // A session that has only just started has no earlier records.
    let is_live = window.span().is_some_and(|span| time::now() - span.from < MINUTE);
    let groups = BTreeSet::from_iter(window.messages.parts(true).map(|part| part.group));
    let words = groups.into_iter().flat_map(|group| window.messages.of_group(group));
    let mut names = Vec::from_iter(words.filter_map(|(_, word)| match (word.resource, word.action) {
        (_, Action::Word(Word::Start(_))) if is_live => None,
        (Resource::Name(name), _) => Some((name.index_order(), name)),
        _ => None,
    }));
    names.sort_unstable();
    let mut told: BTreeMap<Resource, Vec<Tag>> = BTreeMap::new();
    for some in names.chunk_by(|a, b| a.0 / BUCKETS_PER_TURN == b.0 / BUCKETS_PER_TURN) {
        let names = BTreeSet::from_iter(some.iter().map(|&(_, name)| name));
        for (name, resource) in writer.take_turn(async |turn| turn.tagged(&names).await).await? {
            told.entry(resource).or_default().push(name);
        }
    }
    Ok(told.into_iter().collect())
}
