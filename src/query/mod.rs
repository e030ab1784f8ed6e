//! Questions and their answers. The command line, HTTP and bulk lookup all ask here.

mod answer;
mod ask;
mod case;
mod contest;
mod history;
mod holes;
mod overview;
mod question;
mod verdict;
mod wording;

pub use answer::{Answer, Basis, Finding, Hole, HoleCause, HoleFound, Reason, Verdict};
pub use ask::{ask, ask_about_addresses};
pub use overview::{Overview, SourceReport};
pub use question::{Options, Question, Subject, When};
