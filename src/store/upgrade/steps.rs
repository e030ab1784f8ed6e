//! The steps of an upgrade. Each turn looks at what is left to do, so one that was killed is simply run again, and
//! two may run at once.

use super::covered::{Covered, Host};
use super::keys::{BATON, COVERAGE, SAVED_COVERAGE, SCHEMA, TALLY};
use super::{addresses, checks};
use crate::database::{Damage, Database, Endpoint, Found, Read, Session, Write};
use crate::lease::{SourceId, text};
use crate::store::format::Format;
use crate::store::{CounterSettings, Store, Tally, Turn, Update, Writer, keys};
use crate::time::{Span, Time};
use anyhow::{Context, Result};
use hashbrown::HashMap;

const HOSTS_PER_TURN: usize = 64;

pub struct UpgradeOptions {
    pub silence: Time,
    pub counters: CounterSettings,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Upgraded {
    /// Those that this command converted.
    pub addresses: usize,
    /// The hosts that had long been silent.
    pub retired: Vec<String>,
    pub damaged_keys: u64,
    /// Whether a program of the old version has written since the upgrade began.
    pub has_old_writer: bool,
}

/// Gives `None` where there is nothing to do. `progress` is told now and then how many addresses of how many are done.
pub async fn upgrade(
    endpoint: &Endpoint,
    options: &UpgradeOptions,
    progress: impl Fn(usize, usize),
) -> Result<Option<Upgraded>> {
    let store = Store(Database::connect(endpoint, &SCHEMA).await?);
    let Some(Left { fields, .. }) = Left::of(store.fetch_array(Left::reads()).await?, &store)? else { return Ok(None) };
    let checked = async {
        checks::rights(&store).await?;
        checks::room(&store, &addresses::list(&store, &|| progress(0, 0)).await?, &Covered::of(&fields)).await
    };
    checked.await.context("the upgrade has written nothing")?;
    let steps = take_steps(&store, options, progress).await;
    steps.context("the upgrade did not finish, and can safely be run again")
}

async fn take_steps(
    store: &Store,
    options: &UpgradeOptions,
    progress: impl Fn(usize, usize),
) -> Result<Option<Upgraded>> {
    let mut writer = Writer::new(Session::new(store), Some(store.clone()));
    let Some(left) = writer.take_turn(async |turn| begin(turn, store).await).await? else { return Ok(None) };
    let (covered, mut upgraded, mut done) = (Covered::of(&left.fields), Upgraded::default(), 0);
    // Only now has an old daemon stopped adding to them.
    let all = addresses::list(store, &|| progress(0, 0)).await?;
    for some in addresses::in_turns(&all) {
        progress(done, all.len());
        upgraded.addresses += writer.take_turn(async |turn| addresses::convert_all(turn, some, &covered).await).await?;
        done += some.len();
    }
    if left.format != Format::Current {
        restore_hosts(&mut writer, store, &covered, options.silence).await?;
        let gone = covered.hosts.values().filter(|host| !host.name.is_empty() && covered.has_lost(host));
        upgraded.retired = gone.map(|host| text::shown(&host.name).into_owned()).collect();
        upgraded.retired.sort();
    }
    writer.take_turn(async |turn| carry_tally(turn).await).await?;
    writer.take_turn(async |turn| turn.settle_tally(&options.counters).await).await?;
    upgraded.has_old_writer = writer.take_turn(async |turn| end(turn, store, &left).await).await?;
    upgraded.damaged_keys = writer.report_damage();
    Ok(Some(upgraded))
}

/// What there is to upgrade.
struct Left {
    /// An upgraded database has more where an old program that could not be stopped has written on.
    format: Format,
    /// Those of the coverage hash.
    fields: Vec<(String, String)>,
}

impl Left {
    fn reads() -> [Read; 3] {
        [Format::read(), Read::Hash(COVERAGE.into()), Read::Hash(SAVED_COVERAGE.into())]
    }

    fn of([format, live, saved]: [Found; 3], store: &Store) -> Result<Option<Left>> {
        let format = Format::of(format, store.endpoint())?;
        let (key, found) = if format == Format::Upgrading { (SAVED_COVERAGE, saved) } else { (COVERAGE, live) };
        let fields = found.pairs().ok_or_else(|| Damage::wrong_type(key))?;
        let is_done = format == Format::Unmarked || (format == Format::Current && fields.is_empty());
        Ok((!is_done).then_some(Left { format, fields }))
    }
}

/// Closes the database to all but the upgrade. On a Cluster, taking a turn has finished an old writer's journal.
async fn begin(turn: &mut Turn<'_>, store: &Store) -> Result<Option<Left>> {
    let Some(left) = Left::of(turn.fetch_array(Left::reads()).await?, store)? else { return Ok(None) };
    let covered = Covered::of(&left.fields);
    if let Some(cutoff) = covered.kept_from {
        turn.keep_from(cutoff).await?;
    }
    if left.format != Format::Earlier {
        return Ok(Some(left));
    }
    turn.write(Format::mark_upgrading());
    for (field, value) in &left.fields {
        turn.write(Write::HashSet(SAVED_COVERAGE.into(), field.clone(), value.clone().into()));
    }
    [COVERAGE, BATON].into_iter().for_each(|key| turn.write(Write::Delete(key.into())));
    turn.change_calendar(|calendar| *calendar = covered.calendar).await?;
    if covered.macs_indexed {
        turn.set_macs_indexed();
    }
    // A daemon checks in every turn that Redis has its last commit. If not, it looks at the format again, and exits.
    let [positions] = turn.fetch_array([Read::Hash(keys::POSITIONS.into())]).await?;
    let is_commit = |field: &String| field.split_once(' ').is_some_and(|(_, name)| name.starts_with("commit:"));
    for field in positions.pairs().unwrap_or_default().into_iter().map(|(field, _)| field).filter(is_commit) {
        turn.write(Write::HashSet(keys::POSITIONS.into(), field, "upgrade".into()));
    }
    Ok(Some(left))
}

/// Another upgrade may have finished, and what has been written since must stand.
async fn is_under_way(turn: &mut Turn<'_>, store: &Store) -> Result<bool> {
    let [found] = turn.fetch_array([Format::read()]).await?;
    Ok(Format::of(found, store.endpoint())? == Format::Upgrading)
}

async fn restore_hosts(writer: &mut Writer, store: &Store, covered: &Covered, silence: Time) -> Result<()> {
    let mut lease_times = HashMap::<SourceId, Time>::new();
    for (id, days) in store.pools().await?.iter().flat_map(|(_, pool)| &pool.sources) {
        let longest = lease_times.entry(*id).or_default();
        *longest = days.values().rev().take(2).map(|day| day.longest.into()).fold(*longest, Time::max);
    }
    let extent = |host: &Host| host.logged.spans().iter().copied().reduce(Span::joined);
    let hosts = Vec::from_iter(covered.hosts.values().filter_map(|host| Some((host, extent(host)?))));
    for hosts in hosts.chunks(HOSTS_PER_TURN) {
        let updates = hosts.iter().map(|&(host, span)| Update { id: host.id, name: Some(&host.name), span });
        let updates = Vec::from_iter(updates);
        let restore = async |turn: &mut Turn<'_>| {
            let updates = if is_under_way(turn, store).await? { &updates[..] } else { &[] };
            turn.change_timelines(updates, silence, |index, source, timeline| {
                let host = hosts[index].0;
                covered.restore(host, lease_times.get(&host.id).copied().unwrap_or(0), silence, source, timeline);
            })
            .await
        };
        writer.take_turn(restore).await?;
    }
    Ok(())
}

/// Moves counts that an old writer committed, but did not settle, to the new tally.
async fn carry_tally(turn: &mut Turn<'_>) -> Result<()> {
    let [found] = turn.fetch_array([Read::Get(TALLY.into())]).await?;
    match found.bytes().and_then(|bytes| tallies(&bytes)) {
        Some(tallies) => {
            tallies.iter().for_each(|tally| turn.tally(tally));
            turn.write(Write::Delete(TALLY.into()));
        }
        None => turn.report(Damage::unreadable(TALLY)),
    }
    Ok(())
}

/// They differ from the new ones in having no sign.
fn tallies(mut bytes: &[u8]) -> Option<Vec<Tally>> {
    type Cell = (Time, [u32; 7]);
    let signed = |(time, counts): Cell| (time, counts.map(|count| count.try_into().unwrap_or(i32::MAX)));
    let mut tallies = Vec::new();
    while !bytes.is_empty() {
        let (newest, hosts): (Option<Time>, Vec<(String, Vec<Cell>)>);
        ((newest, hosts), bytes) = postcard::take_from_bytes(bytes).ok()?;
        let hosts = hosts.into_iter().map(|(host, cells)| (host, cells.into_iter().map(signed).collect()));
        tallies.push(Tally { newest, hosts: hosts.collect() });
    }
    Some(tallies)
}

/// Opens the database again, and says whether an old writer has added to its coverage meanwhile.
async fn end(turn: &mut Turn<'_>, store: &Store, left: &Left) -> Result<bool> {
    if is_under_way(turn, store).await? {
        turn.write(Format::mark_current());
        turn.write(Write::Delete(SAVED_COVERAGE.into()));
    }
    turn.write(Write::Delete(BATON.into()));
    let [found] = turn.fetch_array([Read::Hash(COVERAGE.into())]).await?;
    let (now, known) =
        (found.pairs().unwrap_or_default(), if left.format == Format::Current { &left.fields[..] } else { &[] });
    // Otherwise it stays, so that the next upgrade looks for the addresses which that writer has added.
    let is_quiet = now.iter().all(|field| known.contains(field));
    if is_quiet {
        turn.write(Write::Delete(COVERAGE.into()));
    }
    Ok(!is_quiet)
}
