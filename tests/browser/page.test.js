// The page as people use it. `run` starts the server on the log of log.js.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { grounds, meaning } from "../../src/http/page/wording.js";

/** @import {BrowserContextOptions, Page} from "playwright-core" */
/** @import {Answer} from "../../src/http/page/api.js" */

const { url = "", token = "", CHROMIUM, AUDIT_LOG = "" } = process.env;
const HOSTILE = "<img src=x onerror=alert(1)>";
const HELD = "ip=198.51.100.44&at=2011-06-17T08:05:00Z";
const TABLE =
  "Notices\r\n\r\nTicket;IP address;Time\r\n=1+1;198.51.100.44;2011-06-17 10:05\r\nb, c;198.51.100.45;2011-06-17 03:05\r\nd;nonsense;\r\n";

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * A test in a new profile, which also fails on a script's error, a breach of the page's policy, or a request elsewhere.
 * @param {string} name @param {(page: Page) => Promise<void>} steps @param {BrowserContextOptions} [options]
 */
function scenario(name, steps, options) {
  test(name, async () => {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    context.setDefaultTimeout(120_000);
    /** @type {string[]} */
    const faults = [];
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    context.on("console", (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    context.on("request", (request) => new URL(request.url()).origin === url || faults.push(request.url()));
    await steps(await context.newPage());
    await context.close();
    assert.deepEqual(faults, []);
  });
}

/** @param {Page} page */
const settled = (page) => page.locator("#result[aria-busy=false]").waitFor({ state: "attached" });

/** @param {Page} page @param {string} place */
async function open(page, place) {
  await page.goto("about:blank");
  await page.goto(`${url}/#${place}&token=${token}`);
  await settled(page);
}

/** @param {Page} page */
async function headline(page) {
  await settled(page);
  return (await page.locator("#result h1").innerText()).trim();
}

/** @param {Page} page @param {string} subject @param {string} time @param {string} [button] */
async function submit(page, subject, time, button = "Search") {
  await page.getByLabel("Address, subnet, circuit or MAC").fill(subject);
  await page.getByLabel("Time", { exact: true }).fill(time);
  await page.getByRole("button", { name: button, exact: true }).click();
}

/** @param {Parameters<typeof submit>} typed */
const search = (...typed) => submit(...typed).then(() => headline(typed[0]));

/** Does what leaves this answer, and gives the next one's headline. @param {Page} page @param {() => Promise<unknown>} act */
async function following(page, act) {
  const before = await page.locator("#result h1").elementHandle();
  await act();
  await before?.waitForElementState("hidden");
  return headline(page);
}

/** @param {Page} page @param {string} name */
async function copied(page, name) {
  const button = await page.getByRole("button", { name }).elementHandle();
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await button?.click();
  await page.locator("#announcement", { hasText: "Copied" }).waitFor({ state: "attached" });
  return page.evaluate(() => navigator.clipboard.readText());
}

/** @param {Page} page */
async function downloaded(page) {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  return (await readFile(await (await download).path(), "utf8")).trimEnd().split("\n");
}

/** @param {Page} page @param {number} place from 1 */
const column = (page, place) => page.locator(`tbody td:nth-child(${place})`).allInnerTexts();

scenario("a link from a ticket asks for a token, and then gives its answer", async (page) => {
  await page.goto(`${url}/#${HELD}`);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  assert.match(await page.getByRole("alert").innerText(), /not one of this server/);
  await page.getByLabel("Token").fill(` ${token} `);
  await page.keyboard.press("Enter");
  assert.equal(await headline(page), "held CN-LATE held 198.51.100.44");
  assert.equal(await page.evaluate(() => localStorage.length), 0);

  await page.getByRole("button", { name: "Sign out" }).click();
  assert.doesNotMatch(await page.content(), /CN-LATE/);
  await page.reload();
  await page.getByLabel("Token").waitFor();
});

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
  assert.deepEqual(await column(page, 3), ["2011-06-17 02:00:00", "2011-06-17 08:00:00", "2011-06-17 13:00:00"]);
  assert.match(await readFile(AUDIT_LOG, "utf8"), /"case":"Ticket 10:20\+7".*"at":"2011-06-17T05:57:00Z"/);

  const link = `${url}/#ip=198.51.100.44:443&at=2011-06-17T05:57:00Z&tz=Europe/Copenhagen`;
  assert.deepEqual([await copied(page, "Copy link"), page.url()], [link, link]);
  const other = await page.context().newPage();
  await other.goto(link);
  assert.equal(await headline(other), "held CN-EARLY held 198.51.100.44");
  assert.equal(await other.getByLabel("Time", { exact: true }).inputValue(), "2011-06-17 07:57:00 +02:00");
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
  assert.equal(await following(page, asCircuit), "1 lease for 0200.0a04.0599");

  await submit(page, "198.51.100", "");
  assert.match(await page.getByRole("alert").innerText(), /not an IPv4 or IPv6 address/);
  assert.equal(await search(page, "10.0.0.0/23", "", "Whole history"), "160 leases for 10.0.0.0/23");
  assert.equal((await column(page, 1)).length, 100);
  await page.getByRole("button", { name: "Show more" }).click();
  assert.equal((await column(page, 1)).length, 160);
});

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
    "Replay that source's missing logs. If it no longer serves, retire it with `leasedex sources`.",
  ]);
  await open(page, "ip=198.51.100.44&at=2099-01-01T00:00:00Z");
  assert.match(await page.getByRole("region", { name: "Answer" }).innerText(), /that time is in the future/);
});

test("the page has words for every reason, basis and cause of the API", async () => {
  const { schemas } = (await (await fetch(`${url}/openapi.json`)).json()).components;
  /** @param {object} fields */
  const said = (fields) => {
    const answer = /** @type {Answer} */ ({ verdict: "unconfirmed", ...fields });
    return meaning(answer) + grounds({ ...answer, basis: answer.basis ?? "imported" }, String).Basis;
  };
  for (const reason of schemas.Reason.enum) assert.doesNotMatch(said({ reason }), /undefined/, reason);
  for (const basis of schemas.Basis.enum) assert.doesNotMatch(said({ basis }), /undefined/, basis);
  for (const cause of schemas.HoleCause.enum) assert.doesNotThrow(() => said({ hole: { cause } }), cause);
});

scenario("text that may be of another kind says how it was read", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "198.51.100.44,", "2011-06-17 01:10"), "No lease for 198.51.100.44,");
  assert.match(await page.getByRole("region", { name: "Answer" }).innerText(), /Read as a circuit/);
  await submit(page, "0:4:0:64", "2011-06-17 01:10");
  await page.getByRole("link", { name: "Search for a circuit of this name" }).click();
  assert.equal(await headline(page), "1 lease for 0:4:0:64");
});

scenario("a damaged link is refused, and not answered for now or in another zone", async (page) => {
  for (const place of [HELD.replace("&", "&amp;"), "ip=198.51.100.44&at=2011-06-17T08:05&tz=Europe/Olso"]) {
    await open(page, place);
    assert.match(await page.getByRole("alert").innerText(), /cannot be read/);
    assert.equal(await page.locator("#result h1").count(), 0);
  }
});

scenario("values are links, and Back returns", async (page) => {
  await open(page, HELD);
  const follow = (/** @type {string} */ name) =>
    following(page, () => page.getByRole("table").getByRole("link", { name }).first().click());
  assert.equal(await follow("CN-LATE"), "1 lease for CN-LATE");
  assert.equal(await follow("02:00:0a:04:05:02"), "1 lease for 02:00:0a:04:05:02");
  assert.equal(await follow("2011-06-17 10:00:00"), "held CN-LATE held 198.51.100.44");
  assert.equal(await following(page, () => page.goBack()), "1 lease for 02:00:0a:04:05:02");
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
  const [, first] = await downloaded(page);
  assert.match(first ?? "", /^198.51.100.44,CN-LATE,2011-06-17T06:00:00Z,2011-06-17T10:30:00Z,/);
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
  assert.deepEqual(await column(page, 2), ["CN-EARLY", "CN-LATE", "CN-LATE"]);
  const circuits = (await downloaded(page)).map((row) => row.split(",")[1]);
  assert.deepEqual(circuits, ["circuit", "CN-LATE"]);
  await open(page, "ip=198.51.100.44&at=2011-06-17T06:00:00Z");
  const ambiguous = await copied(page, "Copy statement");
  assert.match(ambiguous, /Verdict: ambiguous/);
  assert.doesNotMatch(ambiguous, /CN-|02:00:0a/);
});

scenario("a circuit named like markup stays text", async (page) => {
  await open(page, "ip=198.51.100.45&at=2011-06-17T01:10:00Z");
  assert.equal(await headline(page), `held ${HOSTILE} held 198.51.100.45`);
  assert.deepEqual(await column(page, 2), [HOSTILE]);
  assert.equal(await page.locator("main img").count(), 0);
  assert.equal(await following(page, () => page.locator("#result h1 a").click()), `1 lease for ${HOSTILE}`);
  assert.equal(await page.locator("main img").count(), 0);
});

scenario("a circuit keeps its spaces, so that it is not taken for another", async (page) => {
  await open(page, "ip=192.0.2.2&at=2011-06-17T01:10:00Z");
  assert.equal(await headline(page), "held olt1  eth 1 held 192.0.2.2");
  assert.deepEqual(await column(page, 2), ["olt1  eth 1"]);
});

scenario("an uploaded table comes back with answers", async (page) => {
  await open(page, "bulk");
  await page.getByLabel("Input zone").selectOption("Europe/Copenhagen");
  await page.locator("#file").setInputFiles({ name: "notices.csv", mimeType: "text/csv", buffer: Buffer.from(TABLE) });
  await page.getByRole("heading", { name: "3 rows from notices.csv" }).waitFor();
  assert.deepEqual(await column(page, 1), ["'=1+1", "b, c", "d"]);
  assert.deepEqual(await column(page, 6), ["CN-LATE", HOSTILE, ""]);
  assert.match(await page.locator(".warning").innerText(), /^1 row could not/);
  const [, first] = await downloaded(page);
  assert.match(first ?? "", /^'=1\+1,198.51.100.44,2011-06-17 10:05,2011-06-17T08:05:00Z,held,CN-LATE,/);
});

scenario("a file may be dropped on any view", async (page) => {
  await open(page, HELD);
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["ip,time\n198.51.100.44,2011-06-17T10:20:00Z\n"], "dropped.csv"));
    return transfer;
  });
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await page.getByRole("heading", { name: "1 row from dropped.csv" }).waitFor();
  assert.deepEqual([await column(page, 4), await column(page, 5)], [["unconfirmed"], [""]]);
});

scenario("the status has the lag, the sources, the holes and the counters", async (page) => {
  await open(page, "status");
  assert.match(await page.locator(".tiles").innerText(), /Newest line\s+\d+ d ago/);
  const rows = async (/** @type {string} */ name) =>
    (await page.getByRole("region", { name }).locator("tbody tr").allInnerTexts()).map((row) => row.split("\t"));
  assert.deepEqual(await rows("Sources"), [["bng1", "Silent", "0.005", "2011-06-17 14:00:00 UTC", "Not checked", "1"]]);
  const holes = (await rows("Latest holes")).map(([, from, to, , cause]) => [from, to, cause]);
  assert.deepEqual(holes, [
    ["2011-06-17 14:01:00 UTC", "Now", "silence"],
    ["2011-06-17 10:00:01 UTC", "2011-06-17 10:59:59 UTC", "silence"],
  ]);
  await page.getByRole("img", { name: "lines, peak 24" }).waitFor();
  await page.getByRole("link", { name: "1 d" }).click();
  await page.getByRole("img", { name: "lines, peak 246" }).waitFor();
});

scenario(
  "every view fits a phone, in the dark",
  async (page) => {
    for (const place of ["search", HELD, "ip=2001:db8::1&history=true", "bulk", "status"]) {
      await open(page, place);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, place);
    }
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(17, 20, 24)");
  },
  { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
);
