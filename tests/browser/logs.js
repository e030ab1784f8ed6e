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

/**
 * Accounting from midnight to 14:00. `ann` and `bo` have circuits of one name, and share 203.0.113.9 by blocks of ports.
 * `cy` has a prefix and a block, but no IPv4 address.
 */
export function* accounting() {
  /** @param {number} first */
  const ports = (first) => ({
    "Huawei-NAT-Public-Address": "203.0.113.9",
    "Huawei-NAT-Start-Port": first,
    "Huawei-NAT-End-Port": first + 999,
  });
  const sessions = {
    ann: {
      "Framed-IP-Address": "100.64.0.1",
      "Agent-Circuit-Id": '"eth 1"',
      "Agent-Remote-Id": '"olt1"',
      ...ports(1000),
    },
    bo: {
      "Framed-IP-Address": "100.64.0.2",
      "Agent-Circuit-Id": '"eth 1"',
      "Agent-Remote-Id": '"olt2"',
      ...ports(2000),
    },
    cy: { "Delegated-IPv6-Prefix": "2001:db8:700::/56", ...ports(3000) },
  };
  for (let second = 0; second <= 14 * 3600; second += 600) {
    for (const [name, own] of Object.entries(sessions)) {
      const attributes = {
        "Acct-Status-Type": second === 0 ? "Start" : "Interim-Update",
        "Acct-Session-Id": `"${name}"`,
        "Acct-Session-Time": second,
        "User-Name": `"${name}@isp.example"`,
        "NAS-IP-Address": "192.0.2.200",
        ...own,
        Timestamp: START + second,
      };
      const lines = Object.entries(attributes).map(([name, value]) => `\t${name} = ${value}\n`);
      yield `Fri Jun 17 ${new Date(second * 1000).toISOString().slice(11, 19)} 2011\n${lines.join("")}\n`;
    }
  }
}
