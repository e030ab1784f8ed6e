//! Looking ahead and looking around: how much memory Redis will need, and what is set up wrong.

pub mod doctor;
pub mod estimate;

/// Bytes as people read them: `1.50 GiB`.
pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}
