//! Questions and their answers.

mod doubts;
mod questions;
mod sources;
mod verdicts;
