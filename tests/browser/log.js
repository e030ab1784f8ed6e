// Prints the log that the tests ask about: 17 June 2011, with a hole from 10:00 to 11:00 UTC.

/** @param {number} minute @param {string} address @param {string} circuit @param {number} host the MAC's last digit */
function line(minute, address, circuit, host) {
  const stamp = new Date(Date.UTC(2011, 5, 17, 0, minute)).toISOString();
  const rest = `duration 1800 service-type Internet access-type DSL mac 02:00:0a:04:05:0${host}`;
  console.log(`${stamp} bng1 radiusd[7]: DHCPUSER ${address} on ${circuit} ${rest}`);
}

for (let minute = 0; minute <= 14 * 60; minute += 10) {
  if (minute > 10 * 60 && minute < 11 * 60) continue;
  if (minute < 6 * 60) line(minute, "198.51.100.44", "CN-EARLY", 1);
  else line(minute, "198.51.100.44", "CN-LATE", 2);
  if (minute === 60) {
    line(minute, "198.51.100.45", "<img src=x onerror=alert(1)>", 3);
    line(minute, "2001:db8::1", "olt1 eth 1/1/03?a=b&c#d+5%", 4);
    line(minute, "198.51.100.46", "0200.0a04.0599", 5);
    line(minute, "198.51.100.47", "..", 6);
    line(minute, "192.0.2.1", "0:4:0:64", 8);
    line(minute, "192.0.2.2", "olt1  eth 1", 9);
  }
  // More leases than the table shows at first.
  for (const pool of [0, 1]) line(minute, `10.0.${pool}.${minute / 10}`, `CN-${pool}-${minute}`, 7);
}
