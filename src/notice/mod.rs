//! Notices as an abuse desk gets them: mails, reports and archives, down to their incidents and tables.
//!
//! Each is known by its content. Nothing here reads an address or a time: they stay as they were written.

mod acns;
mod arf;
mod incident;
mod mail;
mod unpack;
mod xarf;

pub use incident::Incident;
pub use unpack::{Notice, read};
