//! From files to lines: unpacking, splitting, and a first look for the year.

mod lines;
mod name;
mod pass;
mod read_ahead;
pub mod records;
mod survey;
mod unpack;

pub use lines::{LARGEST_BUFFER, Lines, NULS_OF_A_GAP, Next};
pub use name::{base_name, date_in_name, shown_name, unpacked_name};
pub use pass::Pass;
pub use read_ahead::ReadAhead;
pub use survey::{Anchor, Survey, Year, sample, survey};
pub use unpack::{Counted, Failing, Text, ZipArchive, unpack};
