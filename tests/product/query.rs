//! Questions and their answers.

mod questions;
mod verdicts;
