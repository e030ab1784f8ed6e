//! Questions and their answers. The command line, HTTP and bulk lookup all ask here.

mod addresses;
mod answer;
mod ask;
mod blocks;
mod case;
mod contest;
mod customers;
mod history;
mod holding;
mod holes;
mod overview;
mod question;
mod ruling;
mod verdict;
mod visits;
mod vouched;
mod wording;

pub use answer::{Answer, Basis, CustomerDoubt, Finding, Hole, HoleCause, HoleFound, Reason, Verdict};
pub use ask::ask;
pub use blocks::ask_about_addresses;
pub use overview::{Overview, SourceReport};
pub use question::{Options, Question, Subject, Target, When};
pub use vouched::{Vouched, stated_leases, vouched_leases};
