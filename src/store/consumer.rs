//! Reading the feed, and each consumer's cursor in it.
//!
//! A cursor is the id of the last event that a consumer was given. Redis's own consumer groups are
//! not used: they share events out among readers, and Redis 6.2 cannot say whether one fell behind.

use super::keys::Stream;
use super::reader::Store;
use crate::database::{Damage, Read, Write};
use crate::time::Time;
use anyhow::{Result, anyhow};
use redis::{Cmd, FromRedisValue, Value};
use std::fmt;

/// The most events that a killed consumer is given again.
const EVENTS_AT_ONCE: usize = 500;
const COUNTING_STEP: usize = 2000;
/// Well under the time after which a silent Redis counts as lost.
const WAIT_MILLISECONDS: u32 = 2000;

/// An event's id in the stream. The default lies before every event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventId {
    millisecond: u64,
    sequence: u64,
}

impl EventId {
    const END: EventId = EventId { millisecond: u64::MAX, sequence: u64::MAX };

    fn parse(id: &str) -> Option<EventId> {
        let (millisecond, sequence) = id.split_once('-')?;
        Some(EventId { millisecond: millisecond.parse().ok()?, sequence: sequence.parse().ok()? })
    }

    /// When the event was sent, by Redis's clock.
    pub fn sent(self) -> Time {
        (self.millisecond / 1000) as Time
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.millisecond, self.sequence)
    }
}

/// Events are gone from just after a cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missed {
    /// The cleaner dropped them, up to one that was sent at this time.
    Expired(Time),
    /// Something else cut the stream, so whether any were unseen is not known.
    Cut,
}

/// What follows a cursor.
pub struct Unseen {
    pub missed: Option<Missed>,
    /// The id and JSON of each event.
    pub events: Vec<(EventId, Vec<u8>)>,
    /// The cursor of one who has been given all this.
    pub end: EventId,
}

/// How far a consumer is behind.
pub struct Lag {
    pub consumer: String,
    pub cursor: EventId,
    /// Of those that are still kept.
    pub events: usize,
    pub oldest_unseen: Option<EventId>,
    pub missed: Option<Missed>,
}

pub struct Feed {
    pub store: Store,
    pub stream: Stream,
}

impl Feed {
    /// A consumer's cursor. A new consumer is put before the oldest kept event.
    ///
    /// This always writes, so that a Redis that could not store a cursor is found out before any
    /// event is printed.
    pub async fn join(&self, consumer: &str) -> Result<EventId> {
        let mut add = redis::cmd("HSETNX");
        add.arg(self.stream.consumers).arg(consumer).arg(self.last_trimmed().await?.to_string());
        self.ask::<bool>(self.stream.consumers, add).await?;
        let read = Read::Field(self.stream.consumers.into(), consumer.into());
        cursor_of(
            consumer,
            &self.ask::<Option<String>>(self.stream.consumers, read.command()).await?.unwrap_or_default(),
        )
    }

    pub async fn move_consumer(&self, consumer: &str, cursor: EventId) -> Result<()> {
        let write = Write::HashSet(self.stream.consumers.into(), consumer.into(), cursor.to_string().into());
        self.ask(self.stream.consumers, write.command()).await
    }

    /// Says whether there was such a consumer.
    pub async fn remove_consumer(&self, consumer: &str) -> Result<bool> {
        let write = Write::HashRemove(self.stream.consumers.into(), vec![consumer.into()]);
        self.ask(self.stream.consumers, write.command()).await
    }

    /// The cursor of one who has seen every event.
    pub async fn end(&self) -> Result<EventId> {
        self.nearest_cursor(EventId::END).await
    }

    /// `cursor` itself, or the last one before it if Redis has lost its event.
    pub async fn nearest_cursor(&self, cursor: EventId) -> Result<EventId> {
        match self.event_up_to(cursor).await? {
            Some(kept) => Ok(kept),
            None => Ok(cursor.min(self.last_trimmed().await?)),
        }
    }

    pub async fn unseen_after(&self, cursor: EventId) -> Result<Unseen> {
        loop {
            let trimmed = self.last_trimmed().await?;
            let events = self.events_after(cursor, EVENTS_AT_ONCE).await?;
            let has_missed = cursor != trimmed && self.event_up_to(cursor).await?.is_none();
            // A trim between these reads would pass for missed events, or hide some.
            if self.last_trimmed().await? != trimmed {
                continue;
            }
            let missed =
                has_missed.then(|| if cursor < trimmed { Missed::Expired(trimmed.sent()) } else { Missed::Cut });
            let end = events.last().map_or(if has_missed { trimmed } else { cursor }, |&(id, _)| id);
            return Ok(Unseen { missed, events, end });
        }
    }

    /// Returns when an event follows `cursor`, or else after a few seconds.
    pub async fn wait_for_event(&self, cursor: EventId) -> Result<()> {
        let mut wait = redis::cmd("XREAD");
        wait.arg("COUNT").arg(1).arg("BLOCK").arg(WAIT_MILLISECONDS);
        wait.arg("STREAMS").arg(self.stream.events).arg(cursor.to_string());
        self.ask(self.stream.events, wait).await
    }

    /// Every consumer, in order of name.
    pub async fn consumer_lags(&self) -> Result<Vec<Lag>> {
        let read = Read::Hash(self.stream.consumers.into());
        let mut lags = Vec::new();
        for (consumer, cursor) in self.ask::<Vec<(String, String)>>(self.stream.consumers, read.command()).await? {
            let cursor = cursor_of(&consumer, &cursor)?;
            let Unseen { missed, events, .. } = self.unseen_after(cursor).await?;
            lags.push(Lag { consumer, cursor, events: 0, oldest_unseen: events.first().map(|&(id, _)| id), missed });
        }
        // Redis cannot count a part of a stream. From the newest cursor back, no event is read twice.
        lags.sort_by_key(|lag| std::cmp::Reverse(lag.cursor));
        let (mut counted, mut counted_after) = (0, EventId::END);
        for lag in &mut lags {
            counted = match self.event_up_to(lag.cursor).await? {
                Some(_) => counted + self.count_events(lag.cursor, counted_after).await?,
                None => self.ask(self.stream.events, redis::cmd("XLEN").arg(self.stream.events).clone()).await?,
            };
            (lag.events, counted_after) = (counted, lag.cursor);
        }
        lags.sort_by(|a, b| a.consumer.cmp(&b.consumer));
        Ok(lags)
    }

    async fn count_events(&self, mut after: EventId, up_to: EventId) -> Result<usize> {
        let mut count = 0;
        while after < up_to {
            let events = self.events_after(after, COUNTING_STEP).await?;
            count += events.partition_point(|&(id, _)| id <= up_to);
            after = events.get(COUNTING_STEP - 1).map_or(EventId::END, |&(id, _)| id);
        }
        Ok(count)
    }

    async fn last_trimmed(&self) -> Result<EventId> {
        let id: Option<String> = self.ask(self.stream.trimmed, Read::Get(self.stream.trimmed.into()).command()).await?;
        Ok(id
            .map_or(Some(EventId::default()), |id| EventId::parse(&id))
            .ok_or(Damage::unreadable(self.stream.trimmed))?)
    }

    async fn events_after(&self, cursor: EventId, limit: usize) -> Result<Vec<(EventId, Vec<u8>)>> {
        self.entries("XRANGE", [&format!("({cursor}"), "+"], limit).await
    }

    /// The newest event that is not after `cursor`.
    async fn event_up_to(&self, cursor: EventId) -> Result<Option<EventId>> {
        Ok(self.entries("XREVRANGE", [&cursor.to_string(), "-"], 1).await?.pop().map(|(id, _)| id))
    }

    /// An entry that is no event has no JSON.
    async fn entries(&self, name: &str, ends: [&str; 2], limit: usize) -> Result<Vec<(EventId, Vec<u8>)>> {
        let mut range = redis::cmd(name);
        range.arg(self.stream.events).arg(&ends).arg("COUNT").arg(limit);
        let entry = |entry| {
            let (id, fields) = <(String, Vec<(Vec<u8>, Vec<u8>)>)>::from_redis_value(entry).ok()?;
            let json = fields.into_iter().find(|(field, _)| field == b"json").map(|(_, json)| json);
            Some((EventId::parse(&id)?, json.unwrap_or_default()))
        };
        let entries: Option<_> =
            self.ask::<Vec<Value>>(self.stream.events, range).await?.into_iter().map(entry).collect();
        Ok(entries.ok_or(Damage::unreadable(self.stream.events))?)
    }

    /// Tells a damaged key from a fault that may pass.
    async fn ask<T: FromRedisValue>(&self, key: &str, command: Cmd) -> Result<T> {
        match self.store.send(command).await? {
            Value::ServerError(_) => Err(Damage::wrong_type(key).into()),
            reply => T::from_redis_value(reply).map_err(|_| Damage::unreadable(key).into()),
        }
    }
}

fn cursor_of(consumer: &str, stored: &str) -> Result<EventId> {
    EventId::parse(stored).filter(|&cursor| cursor < EventId::END).ok_or_else(|| {
        anyhow!("consumer {consumer:?} has no readable place. Remove it with `feed --remove` to start it afresh")
    })
}
