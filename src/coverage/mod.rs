//! When the logs can be trusted to be whole. Nothing here does I/O or reads a clock.
//!
//! Each source has a [`Timeline`] of the seconds in which it logged, from which its [`Hole`]s follow. A [`Pool`]
//! names the sources that serve it, and an address has the holes of those.

mod calendar;
mod habits;
mod holes;
mod lapses;
mod pool;
mod rhythm;
mod source;
mod spans;
mod thinning;
mod tick;
mod timeline;
mod trust;

pub use calendar::Calendar;
pub use habits::{Conduct, Habits};
pub use holes::{Cause, Hole};
pub use pool::{Pool, PoolDay, Pools, SLOT, pool_of};
pub use rhythm::{Beat, Rhythm};
pub use source::{Clock, Source};
pub use spans::Coverage;
pub use tick::{Mark, Tick};
pub use timeline::{Reading, Timeline};
pub use trust::{Doubt, Trust};
