//! The formats, a file for each. A format reads one line or record, and knows nothing of those around it.
//!
//! [`dhcpuser`] is read on demand, as its lines repeat byte for byte, and [`detail`] has records of many lines.
//! Every other is in the list of [`Formats`], or is a [`Pattern`].

mod detail;
mod dhcpd;
pub(super) mod dhcpuser;
mod dnsmasq;
mod format;
mod kea;
mod kea_forensic;
mod list;
mod pattern;
mod radius;
mod strangers;
mod values;

pub(super) use detail::Detail;
pub(super) use format::{Hint, Said, Sayings, name_of};
pub use list::Formats;
pub use pattern::Pattern;
pub(super) use radius::RADIUS;
pub use radius::RadiusSettings;
pub use strangers::Stranger;
