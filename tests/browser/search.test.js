// The search form: what is typed, and how it is read.

import assert from "node:assert/strict";
import { usualLog } from "./logs.js";
import { serve } from "./servers.js";
import { column, copied, field, following, HELD, headline, pageAt, press, search, settled, submit } from "./steps.js";

const server = await serve(usualLog());
const { scenario, open } = pageAt(server.url);

scenario("a search by keyboard reads the time in its zone, and the case is audited", async (page) => {
  await open(page, "search");
  // Typing into a list depends on the pace of the keys.
  await page.locator("#zone").selectOption("Europe/Copenhagen");
  await page.locator("#subject:focus").waitFor();
  for (const typed of ["198.51.100.44:443", "2011-06-17 07:57", "", ""]) {
    await page.keyboard.type(typed);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.type("Ticket 10:20+7\n");
  assert.equal(await headline(page), "held CN-EARLY held 198.51.100.44");
  assert.match(
    await page.getByRole("region", { name: "Answer" }).innerText(),
    /07:57:00 \+02:00, which is 2011-06-17 05:57:00 UTC/,
  );
  assert.match(await page.locator(".warning").innerText(), /changed hands/);
  assert.deepEqual(await column(page, "Start"), ["2011-06-17 02:00:00", "2011-06-17 08:00:00", "2011-06-17 13:00:00"]);
  assert.ok(server.audited().some((entry) => entry.case === "Ticket 10:20+7" && entry.at === "2011-06-17T05:57:00Z"));

  const link = `${server.url}/#ip=198.51.100.44&port=443&at=2011-06-17T05:57:00Z&tz=Europe/Copenhagen`;
  assert.deepEqual([await copied(page, "Copy link"), page.url()], [link, link]);
  const other = await page.context().newPage();
  await other.goto(link);
  assert.equal(await headline(other), "held CN-EARLY held 198.51.100.44");
  assert.equal(await other.locator("#time").inputValue(), "2011-06-17 07:57:00");
});

scenario("one box takes every kind of question, and shows every verdict", async (page) => {
  await open(page, "search");
  for (const [subject = "", time = "", expected] of [
    ["198.51.100.44", "2011-06-17 06:00", "ambiguous CN-EARLY or CN-LATE held 198.51.100.44"],
    ["198.51.100.44", "2011-06-17 10:20", "unconfirmed CN-LATE may have held 198.51.100.44"],
    ["198.51.100.45", "2011-06-17 05:00", "free Nobody held 198.51.100.45"],
    ["192.0.2.9", "", "no data It is not known who held 192.0.2.9"],
    ["[2001:db8::1]:443", "2011-06-17 01:10", "held olt1 eth 1/1/03?a=b&c#d+5% held 2001:db8::1"],
    ["olt1 eth 1/1/03?a=b&c#d+5%", "2011-06-17 01:10", "1 lease for olt1 eth 1/1/03?a=b&c#d+5%"],
    ["..", "2011-06-17 01:10", "1 lease for .."],
    ["198.51.100.0/24", "2011-06-17 01:10", "4 leases for 198.51.100.0/24"],
    ["02-00-0A-04-05-02", "2011-06-17", "2 leases for 02-00-0A-04-05-02"],
    ["0200.0a04.0599", "2011-06-17", "No lease for 0200.0a04.0599"],
  ]) {
    assert.equal(await search(page, subject, time), expected);
  }
  const asCircuit = () => page.getByRole("link", { name: "Search for a circuit of this name" }).click();
  assert.equal(await following(page, asCircuit), "1 lease for circuit: 0200.0a04.0599");

  await submit(page, "198.51.100", "");
  assert.match(await page.getByRole("alert").innerText(), /not an IPv4 or IPv6 address/);
});

scenario("an address is found in whatever it was pasted with, and its port is sent", async (page) => {
  await open(page, "search");
  for (const [typed, sent] of Object.entries({
    "198.51.100.44 port 51413": "&port=51413",
    "198.51.100.44, source port: 51413 (TCP)": "&port=51413&protocol=tcp",
    "198.51.100[.]44:51413/udp": "&port=51413&protocol=udp",
    "198.51.100.44,": "",
    '"198.51.100.44"': "",
    "“198.51.100.44”.": "",
    "(198.51.100.44)": "",
    "\u200e198.51.\u200b100.44\u202c\u00a0": "",
  })) {
    assert.equal(await search(page, typed, "2011-06-17 08:05"), "held CN-LATE held 198.51.100.44", typed);
    assert.equal(new URL(page.url()).hash, `#ip=198.51.100.44${sent}&at=2011-06-17T08:05:00Z&tz=UTC`);
  }
});

scenario("text with more than an address gets an error, unless a circuit has that name", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "10.9.8.7 eth 1/1", "2011-06-17 01:10"), "1 lease for 10.9.8.7 eth 1/1");
  for (const typed of [
    "198.51.100.44:80 port 81",
    "198.51.100.44 198.51.100.45",
    "from 2001:db8::1",
    "IP: 198.51.100.44",
  ]) {
    await submit(page, typed, "2011-06-17 08:05");
    assert.match(await page.getByRole("alert").innerText(), /more than an address and a port/, typed);
    assert.equal(await page.locator("#result h1").count(), 0);
  }
  await page.getByRole("link", { name: "Search for 198.51.100.44" }).click();
  assert.equal(await headline(page), "held CN-LATE held 198.51.100.44");
});

scenario("text that may be of another kind says how it was read", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "CN-EARLY,", "2011-06-17 01:10"), "No lease for CN-EARLY,");
  assert.match(await page.getByRole("region", { name: "Answer" }).innerText(), /Read as a circuit/);
  const trimmed = () => page.getByRole("link", { name: "Search for CN-EARLY" }).click();
  assert.equal(await following(page, trimmed), "1 lease for CN-EARLY");
  await submit(page, "0:4:0:64", "2011-06-17 01:10");
  await page.getByRole("link", { name: "Search for a circuit of this name" }).click();
  assert.equal(await headline(page), "1 lease for circuit: 0:4:0:64");
});

scenario("a day is searched whole, and a time that is typed next gets a verdict", async (page) => {
  await open(page, "ip=198.51.100.44&from=2011-06-16T22:00:00Z&to=2011-06-17T21:59:59Z&tz=Europe/Copenhagen");
  assert.equal(await field(page, "Time").inputValue(), "2011-06-17");
  for (const day of ["2011-06-17", "17 Jun 2011"]) {
    assert.equal(await search(page, "198.51.100.44", day), "3 leases for 198.51.100.44");
    await page.reload();
    await settled(page);
    assert.equal(await search(page, "198.51.100.44", "2011-06-17 10:05"), "held CN-LATE held 198.51.100.44");
  }
  assert.equal(await search(page, "198.51.100.44", "yesterday"), "No lease for 198.51.100.44");
  assert.match(await page.locator(".summary").innerText(), /From (\S+) 00:00:00 \S+ to \1 23:59:59/);
});

scenario("a time is read in the zone that is chosen next, unless the clocks show it twice", async (page) => {
  await open(page, HELD);
  await field(page, "Zone").selectOption("Europe/Moscow");
  assert.equal(await following(page, () => press(page, "Search")), "held CN-EARLY held 198.51.100.44");
  await open(page, "ip=198.51.100.44&at=2011-10-30T01:30:00Z&tz=Europe/Copenhagen");
  assert.equal(await field(page, "Time").inputValue(), "2011-10-30 02:30:00 +01:00");
});

scenario("a damaged link is refused, and not answered for now or in another zone", async (page) => {
  for (const place of [HELD.replace("&", "&amp;"), "ip=198.51.100.44&at=2011-06-17T08:05&tz=Europe/Olso"]) {
    await open(page, place);
    assert.match(await page.getByRole("alert").innerText(), /cannot be read/);
    assert.equal(await page.locator("#result h1").count(), 0);
  }
});
