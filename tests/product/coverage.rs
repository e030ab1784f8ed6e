//! Doubt, measured on simulated sites whose truth is known. `docs/doubt.md` has the method and the figures.

mod damages;
mod log;
mod outages;
mod partial;
mod site;

/// One seed, or as many as `LEASEDEX_TEST_SEEDS` says.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("LEASEDEX_TEST_SEEDS").map_or(1, |count| count.parse().expect("a number of seeds"))
}
