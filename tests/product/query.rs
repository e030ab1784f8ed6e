//! Questions and their answers.

mod questions;
mod sources;
mod verdicts;
