//! A row of the table `leases`, of `export --all`, or of a table of fixed blocks.

use super::columns::{Column, Kind};
use super::entry::{self, Entry, Named};
use super::layout::{Layout, REAL_TIME};
use crate::lease::text::excerpt;
use crate::lease::{Action, Mac, Ports, Protocol, Resource};
use crate::table::Row;
use crate::time::DAY;
use anyhow::{Context, Result, bail, ensure};
use std::net::IpAddr;

/// Adds what the row names. Where the ports cannot be read, that is their whole address.
pub(super) fn resources(layout: &Layout, row: &Row, named: &mut Vec<Named>) {
    let place = layout.columns.place(Column::Ip).unwrap_or_default();
    let text = row.text(place);
    // An address with its network's length, such as 192.0.2.9/24, is no prefix.
    let is_exact = |it: &Resource| match it {
        Resource::Prefix(first, _) => text.split('/').next().and_then(|text| text.parse().ok()) == Some(*first),
        Resource::Block(..) => layout.columns.kind == Kind::All,
        _ => it.is_leased(),
    };
    let own = text.parse().ok().filter(is_exact).map_or_else(|| Ok(row.address(place)?.address.into()), Ok);
    match own.as_ref().ok().filter(|_| layout.columns.kind == Kind::Blocks).map(|&own| block(layout, row, own)) {
        None => named.push(own),
        Some(block @ Ok(_)) => named.push(block),
        Some(unreadable) => named.extend([unreadable, own]),
    }
}

fn block(layout: &Layout, row: &Row, own: Resource) -> Named {
    let address = own.single().context("a block of ports lies on one address, not on a prefix")?;
    let port = |column| {
        let text = layout.value(row, column).unwrap_or_default();
        text.parse()
            .ok()
            .with_context(|| format!("the {} `{}` is no port", layout.columns.name(column), excerpt(&text)))
    };
    let protocol = layout.value(row, Column::Protocol).filter(|text| !["all", "any"].contains(&&*text.to_lowercase()));
    let read = |text: &str| {
        Protocol::read(text.as_bytes()).with_context(|| format!("`{}` is not tcp, udp or icmp", excerpt(text)))
    };
    let protocol = protocol.as_deref().map(read).transpose()?;
    let ports = Ports::new(port(Column::FirstPort)?, port(Column::LastPort)?, protocol);
    Ok(Resource::Block(address, ports.context("the last port lies before the first")?))
}

pub(super) fn entry<'r>(layout: &Layout, row: &'r Row, resource: Resource) -> Result<Entry<'r>> {
    let start = layout.time(row, Column::Start)?.context("the start is missing")?;
    let stop = layout.time(row, Column::Stop)?;
    ensure!(stop.is_none_or(|stop| start <= stop), "the lease stops before it starts");
    // Such as a column's default of 0, which would give the holder every earlier day.
    let is_dated = start >= REAL_TIME || stop.is_some_and(|stop| stop < REAL_TIME);
    ensure!(is_dated, "the lease starts in the 1970s and lasts for years");
    // A plan of blocks may be loaded before it takes effect.
    ensure!(start <= layout.now + DAY || !resource.is_leased(), "the start is over 24 hours ahead of the clock");
    let action = match (layout.time(row, Column::Confirmed)?, stop) {
        (Some(confirmed), _) => entry::logged(start, confirmed, stop),
        (None, Some(stop)) => entry::whole(stop),
        (None, None) if resource.is_leased() => bail!("the stop is missing"),
        (None, None) => Action::Fixed,
    };
    let mac =
        |text: &str| Mac::parse(text.as_bytes()).with_context(|| format!("`{}` is not a MAC address", excerpt(text)));
    let inside = |text: &str| {
        let address = text.parse().ok().map(|address: IpAddr| address.to_canonical());
        address.with_context(|| format!("the inside `{}` is not an address", excerpt(text)))
    };
    let mut entry = Entry::named(layout, row, start, action)?;
    entry.mac = layout.value(row, Column::Mac).as_deref().map(mac).transpose()?;
    entry.inside = layout.value(row, Column::Inside).as_deref().map(inside).transpose()?;
    ensure!(entry.inside.is_some() || layout.columns.kind != Kind::Blocks, "the inside address is missing");
    Ok(entry)
}
