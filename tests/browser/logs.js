// The logs that the tests ask about, all of 17 June 2011 and the days after.

export const HOSTILE = "<img src=x onerror=alert(1)>";
export const START = Date.UTC(2011, 5, 17) / 1000;

/** @param {number} second @param {string} address @param {string} circuit @param {number} host the MAC's last digit */
export function line(second, address, circuit, host, duration = 1800) {
  const rest = `duration ${duration} service-type Internet access-type DSL mac 02:00:0a:04:05:0${host}`;
  return `${new Date(second * 1000).toISOString()} bng1 radiusd[7]: DHCPUSER ${address} on ${circuit} ${rest}\n`;
}

/** It has a handover at 06:00, and a hole from 10:00 to 11:00 UTC. */
export function* usualLog() {
  for (let minute = 0; minute <= 14 * 60; minute += 10) {
    if (minute > 10 * 60 && minute < 11 * 60) continue;
    const second = START + minute * 60;
    if (minute < 6 * 60) yield line(second, "198.51.100.44", "CN-EARLY", 1);
    else yield line(second, "198.51.100.44", "CN-LATE", 2);
    if (minute === 60) {
      yield line(second, "198.51.100.45", HOSTILE, 3);
      yield line(second, "2001:db8::1", "olt1 eth 1/1/03?a=b&c#d+5%", 4);
      yield line(second, "198.51.100.46", "0200.0a04.0599", 5);
      yield line(second, "198.51.100.47", "..", 6);
      yield line(second, "192.0.2.1", "0:4:0:64", 8);
      yield line(second, "192.0.2.2", "olt1  eth 1", 9);
      yield line(second, "192.0.2.3", "10.9.8.7 eth 1/1", 9);
      yield line(second, "192.0.2.4", "=1+1", 9);
    }
    // More leases than a page of the table shows, and not in order of address.
    for (const pool of [1, 0]) yield line(second, `10.0.${pool}.${minute / 10}`, `CN-${pool}-${minute}`, 7);
  }
}

/** Addresses that change hands all the time: .1 among a few circuits, .2 among 3,000, and .3 more often than one answer has leases. */
export function* busyLog() {
  for (let step = 0; step < 12_000; step++) {
    const second = START + step * 12;
    if (step % 4 === 0) yield line(second, "203.0.113.1", `CN-${(step / 4) % 5}`, 1, 47);
    if (step % 4 === 0) yield line(second, "203.0.113.2", `CN-${step / 4}`, 2, 47);
    yield line(second, "203.0.113.3", `CN-FAST-${step}`, 3, 11);
  }
}
