// An answer, and what is taken away from it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { addressOrder } from "../../src/http/page/subject.js";
import { customerOf, grounds, meaning } from "../../src/http/page/wording.js";
import { HOSTILE, usualLog } from "./logs.js";
import { serve } from "./servers.js";
import { column, copied, downloaded, following, HELD, headline, isFirefox, overhang, pageAt } from "./steps.js";

/** @import {Answer} from "../../src/http/page/api.js" */

const server = await serve(usualLog());
const { scenario, open } = pageAt(server.url);

scenario("an answer says what it rests on, or else why not and what to do", async (page) => {
  const shown = () => page.locator(".grounds dd").allInnerTexts();
  await open(page, `${HELD}&tz=Asia/Tokyo`);
  assert.deepEqual(await shown(), [
    "between-lines.",
    "Its lines on both sides are of 2011-06-17 17:00:00 +09:00 and 2011-06-17 17:10:00 +09:00.",
  ]);
  await open(page, "ip=198.51.100.44&at=2011-06-17T10:20:00Z");
  assert.deepEqual(await shown(), [
    "Its last line is of 2011-06-17 10:00:00 UTC.",
    "Nothing was heard from bng1 from 2011-06-17 10:00:01 UTC to 2011-06-17 10:59:59 UTC.",
    "Replay that source's missing logs. If it no longer serves, retire it with “leasedex sources”.",
  ]);
  await open(page, "ip=198.51.100.44&at=2099-01-01T00:00:00Z");
  assert.match(await page.getByRole("region", { name: "Answer" }).innerText(), /that time is in the future/);
});

test("the page has words for every reason, basis and cause of the API", async () => {
  const { schemas } = (await (await fetch(`${server.url}/openapi.json`)).json()).components;
  /** @param {object} fields */
  const said = (fields) => {
    const answer = /** @type {Answer} */ ({ verdict: "unconfirmed", ...fields });
    return meaning(answer) + grounds({ ...answer, basis: answer.basis ?? "imported" }, String).Basis;
  };
  for (const reason of schemas.Reason.enum) assert.doesNotMatch(said({ reason }), /undefined/, reason);
  for (const basis of schemas.Basis.enum) assert.doesNotMatch(said({ basis }), /undefined/, basis);
  for (const doubt of schemas.CustomerDoubt.enum)
    assert.doesNotMatch(String(customerOf(/** @type {Answer} */ ({ customer_doubt: doubt }))), /undefined/, doubt);
  for (const cause of schemas.HoleCause.enum) assert.doesNotThrow(() => said({ hole: { cause } }), cause);
});

scenario("the timeline shades the hole where it is, and the table downloads", async (page) => {
  await open(page, "ip=198.51.100.44&from=2011-06-17T08:00:00Z&to=2011-06-17T12:00:00Z");
  const places = await page
    .locator(".track .hole")
    .evaluateAll((holes) =>
      holes.map(({ style }) => [style.left, style.width].map((share) => Math.round(Number.parseFloat(share)))),
    );
  assert.deepEqual(places, [[50, 25]]);
  assert.deepEqual(await page.locator(".tick").allInnerTexts(), ["09:00", "10:00", "11:00"]);
  const [first] = await downloaded(page);
  assert.match(Object.values(first ?? {}).join(), /^198.51.100.44,CN-LATE,2011-06-17T06:00:00Z,2011-06-17T10:30:00Z,/);
});

scenario("a statement and its CSV have one lease, and no other subscriber", async (page) => {
  await open(page, `${HELD}&tz=Asia/Tokyo`);
  assert.deepEqual((await copied(page, "Copy statement")).trimEnd().split("\n"), [
    "Address: 198.51.100.44",
    "Time (UTC): 2011-06-17T08:05:00Z",
    "Verdict: held. One lease holder had the address at that time.",
    "Circuit: CN-LATE",
    "MAC: 02:00:0a:04:05:02",
    "Service type: Internet",
    "Access type: DSL",
    "Lease start (UTC): 2011-06-17T06:00:00Z",
    "Lease stop (UTC): 2011-06-17T10:30:00Z",
    "Last log line (UTC): 2011-06-17T10:00:00Z",
    "Basis: between-lines.",
    "Lines: Its lines on both sides are of 2011-06-17T08:00:00Z and 2011-06-17T08:10:00Z.",
  ]);
  assert.deepEqual(await column(page, "Circuit"), ["CN-EARLY", "CN-LATE", "CN-LATE"]);
  const circuits = (await downloaded(page)).map((row) => [row.circuit, row.verdict]);
  assert.deepEqual(circuits, [["CN-LATE", "held"]]);
  await open(page, "ip=198.51.100.44&at=2011-06-17T06:00:00Z");
  const ambiguous = await copied(page, "Copy statement");
  assert.match(ambiguous, /Verdict: ambiguous/);
  assert.doesNotMatch(ambiguous, /CN-|02:00:0a/);
});

scenario("the CSV of a handover has its verdict, and the candidates only when asked", async (page) => {
  await open(page, "ip=198.51.100.44&at=2011-06-17T06:00:00Z");
  const [row = {}, ...more] = await downloaded(page);
  assert.deepEqual(
    [row.asked_ip, row.time_utc, row.verdict, more],
    ["198.51.100.44", "2011-06-17T06:00:00Z", "ambiguous", []],
  );
  assert.doesNotMatch(JSON.stringify(row), /CN-|02:00:0a/);
  const candidates = (await downloaded(page, "CSV with candidates")).map((row) => `${row.circuit} ${row.verdict}`);
  assert.deepEqual(candidates, ["CN-EARLY ambiguous", "CN-LATE ambiguous"]);
});

scenario("a circuit named like a formula stays text in the CSV", async (page) => {
  await open(page, "ip=192.0.2.4&history=true");
  assert.equal((await downloaded(page))[0]?.circuit, "'=1+1");
});

scenario("a circuit named like markup stays text", async (page) => {
  await open(page, "ip=198.51.100.45&at=2011-06-17T01:10:00Z");
  assert.equal(await headline(page), `held ${HOSTILE} held 198.51.100.45`);
  assert.deepEqual(await column(page, "Circuit"), [HOSTILE]);
  assert.equal(await page.locator("main img").count(), 0);
  assert.equal(await following(page, () => page.locator("#result h1 a").click()), `1 lease for ${HOSTILE}`);
  assert.equal(await page.locator("main img").count(), 0);
});

scenario("a circuit keeps its spaces, so that it is not taken for another", async (page) => {
  await open(page, "ip=192.0.2.2&at=2011-06-17T01:10:00Z");
  assert.equal(await headline(page), "held olt1  eth 1 held 192.0.2.2");
  assert.deepEqual(await column(page, "Circuit"), ["olt1  eth 1"]);
});

scenario("a subnet's timeline and table go by address, a page at a time", async (page) => {
  await open(page, "ip=10.0.0.0/23&history=true");
  const hosts = [...Array(85).keys()].filter((host) => host <= 60 || host >= 66);
  const addresses = [0, 1].flatMap((pool) => hosts.map((host) => `10.0.${pool}.${host}`));
  for (const [name, cells] of Object.entries({ Addresses: ".lane", Leases: "[data-name=Address]" })) {
    const next = page.getByRole("navigation", { name }).getByRole("button", { name: "Next" });
    const seen = await page.locator(cells).allInnerTexts();
    while (await next.isEnabled()) {
      await next.click();
      seen.push(...(await page.locator(cells).allInnerTexts()));
    }
    assert.deepEqual(seen, addresses);
  }
});

test("addresses and prefixes sort by number", () => {
  const sorted = [
    "9.0.0.1",
    "10.0.0.2",
    "10.0.0.10",
    "::1",
    "2001:db8::9",
    "2001:db8::a",
    "2001:db8::10",
    "2001:db8:700::/56",
  ];
  assert.deepEqual(sorted.map(addressOrder).sort(), sorted.map(addressOrder));
});

scenario(
  "every view fits a phone, in the dark",
  async (page) => {
    for (const place of [
      "search",
      HELD,
      "ip=2001:db8::1&history=true",
      "ip=10.0.0.0/23&history=true",
      "bulk",
      "status",
    ]) {
      await open(page, place);
      assert.equal(await overhang(page), 0, place);
    }
    // Firefox cannot be told to prefer the dark.
    const colour = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(colour, isFirefox ? "rgb(244, 245, 247)" : "rgb(17, 20, 24)");
  },
  { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
);
