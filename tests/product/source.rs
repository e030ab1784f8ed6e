//! The servers' own formats: sessions, prefixes and blocks of ports.

mod cgnat;
mod freeradius;
mod isp;
mod kea;
mod patterns;
mod settings;
mod story;
mod tables;
mod truth;
