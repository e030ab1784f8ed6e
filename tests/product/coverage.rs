//! Doubt, measured on simulated sites whose truth is known. `docs/doubt.md` has the method and the figures.

mod damages;
mod log;
mod outages;
mod partial;
mod site;

use crate::support::seeds;
