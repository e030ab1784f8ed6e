//! DHCP lease history in Redis.
