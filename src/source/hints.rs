//! Lines that change what a line next to them means, and the lease times that lines lack.

use super::formats::{Hint, Said, name_of};
use super::sink::Logged;
use crate::lease::{Action, FOREVER, Fields, Mac, Resource};
use crate::time::Time;
use hashbrown::HashMap;

/// A server logs the lines of one packet within so many seconds.
const TOGETHER: Time = 2;

#[derive(Default)]
struct Noted {
    time: Time,
    age: Option<u32>,
    is_no_lease: bool,
    /// A MAC, its circuit and its node.
    circuit: Option<(Option<Mac>, Vec<u8>, Vec<u8>)>,
    /// The MAC and the DUID of the last grant.
    granted: Option<(Option<Mac>, Vec<u8>)>,
}

/// What a line stands for, once those before it are known.
pub(super) enum Meant<'a> {
    Event(Logged<'a>),
    Untimed(Resource, Fields<'a>),
    Nothing,
}

/// By the hash of a host, and what they are about.
#[derive(Default)]
pub(super) struct Hints {
    noted: HashMap<(u64, Resource), Noted>,
    swept: Time,
    /// The one that the last event was made with.
    used: Noted,
}

impl Hints {
    fn note(&mut self, key: (u64, Resource), time: Time) -> &mut Noted {
        if (time - self.swept).abs() > TOGETHER {
            self.noted.retain(|_, noted| (time - noted.time).abs() <= TOGETHER);
            self.swept = time;
        }
        let noted = self.noted.entry(key).or_default();
        if (time - noted.time).abs() > TOGETHER {
            *noted = Noted::default();
        }
        noted.time = time;
        noted
    }

    fn take(&mut self, key: (u64, Resource), time: Time) -> Noted {
        let noted = if self.noted.is_empty() { None } else { self.noted.remove(&key) };
        noted.filter(|noted| (time - noted.time).abs() <= TOGETHER).unwrap_or_default()
    }

    /// `lease_time` gives the one that the settings have for a resource.
    pub fn apply<'a>(
        &'a mut self,
        said: Said<'a>,
        (speaker, time): (u64, Time),
        lease_time: impl Fn(Resource) -> Option<u32>,
    ) -> Meant<'a> {
        let (resource, fields, stated) = match said {
            Said::Event(Logged { resource, fields, action: Action::Grant(duration) }) => {
                (resource, fields, Some(duration))
            }
            Said::Untimed(resource, fields) => (resource, fields, None),
            Said::Event(logged @ Logged { action: Action::Extend(_), resource, .. }) => {
                return Meant::Event(Logged {
                    action: Action::Extend(lease_time(resource).unwrap_or(FOREVER)),
                    ..logged
                });
            }
            Said::Event(logged) => return Meant::Event(logged),
            Said::Hint(resource, fields, hint) => return self.take_hint((speaker, resource), fields, hint, time),
            Said::Pause => return Meant::Nothing,
        };
        self.used = self.take((speaker, resource), time);
        let is_v6 = resource.net().is_some_and(|net| net.addr().is_ipv6());
        if is_v6 && stated.is_some() {
            self.note((speaker, resource), time).granted = Some((fields.mac, fields.client.into()));
        }
        // One request may be answered for several addresses, so this hint is not used up.
        let by_client = (is_v6 && stated.is_none()).then(|| self.noted.get(&(speaker, name_of(fields)?))).flatten();
        if self.used.is_no_lease || by_client.is_some_and(|it| it.is_no_lease && time - it.time <= TOGETHER) {
            return Meant::Nothing;
        }
        let action = match (stated, stated.or_else(|| lease_time(resource)), self.used.age) {
            (None, Some(whole), Some(age)) => Action::Reuse(whole.saturating_sub(age).max(1)),
            (_, Some(duration), _) => Action::Grant(duration),
            (_, None, _) => return Meant::Untimed(resource, fields),
        };
        let fields = match &self.used.circuit {
            Some((mac, circuit, node)) if *mac == fields.mac => Fields { circuit, node, ..fields },
            _ => fields,
        };
        Meant::Event(Logged { resource, fields, action })
    }

    fn take_hint(&mut self, key: (u64, Resource), fields: Fields, hint: Hint, time: Time) -> Meant<'_> {
        match hint {
            Hint::Repeats(age) => self.note(key, time).age = Some(age),
            Hint::AsksForNoLease => self.note(key, time).is_no_lease = true,
            Hint::AsksForLease => _ = self.take(key, time),
            Hint::Circuit => {
                self.note(key, time).circuit = Some((fields.mac, fields.circuit.into(), fields.node.into()))
            }
            Hint::Corrects(left) => {
                self.used = self.take(key, time);
                if let Some((mac, client)) = &self.used.granted {
                    let fields = Fields { mac: *mac, client, ..Fields::default() };
                    return Meant::Event(Logged { resource: key.1, fields, action: Action::Reuse(left.max(1)) });
                }
            }
        }
        Meant::Nothing
    }
}
