//! Redis as it is deployed.
