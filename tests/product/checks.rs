//! verify, estimate and doctor.
