//! DHCP lease history in Redis: who held this address at this time?
//!
//! Data flows one way, and each module is a stage:
//!
//! - [`input`] and [`follow`] turn files into lines, and [`syslog`] reads their headers.
//! - [`source`] turns lines into events.
//! - [`lease`] derives leases from events, and [`coverage`] holes from the seconds in which a source logged.
//!   Neither has I/O or a clock.
//! - [`index`] folds events into what is stored, for [`replay`] and the [`daemon`].
//! - [`store`] has the keys, on top of [`database`], which talks to Redis.
//! - [`query`] answers questions, for [`cli`], [`http`] and, a table at a time, [`lookup`].
//!
//! Beside that path:
//!
//! - [`upkeep`] removes what is old or wrong, and [`checks`] looks over a set-up and sizes it.
//! - [`sql`] imports, exports and compares an SQL table, which [`table`] reads and writes.
//! - [`notice`] takes the incidents and tables out of mails and archives, for [`lookup`].
//! - [`customers`] reads billing's table, and has the rule by which [`query`] names a customer.
//! - [`time`] has Unix seconds, and times as people type them.
//! - [`shown`] has leases and times as JSON gives them.

pub mod checks;
pub mod cli;
pub mod coverage;
pub mod customers;
pub mod daemon;
pub mod database;
pub mod follow;
pub mod http;
pub mod index;
pub mod input;
pub mod lease;
pub mod lookup;
pub mod notice;
pub mod query;
pub mod replay;
pub mod shown;
pub mod source;
pub mod sql;
pub mod store;
pub mod syslog;
pub mod table;
pub mod time;
pub mod upkeep;
