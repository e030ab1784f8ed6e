// Tables, mails and text that are dropped or pasted.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { HOSTILE, usualLog } from "./logs.js";
import { serve, TOKENS } from "./servers.js";
import {
  column,
  downloaded,
  drop,
  field,
  HELD,
  headline,
  overhang,
  PHONE,
  pageAt,
  press,
  saved,
  settled,
  signIn,
} from "./steps.js";

/** @import {Page} from "playwright-core" */

const ONE_ROW = "ip,time\n198.51.100.44,2011-06-17T08:05:00Z\n";
const MAIL_HEADERS =
  "From: abuse@example.org\nTo: abuse@example.net\nDate: Fri, 17 Jun 2011 12:00:00 +0000\nSubject: Notice\n\n";

const server = await serve(usualLog());
const { scenario, open } = pageAt(server.url);

/** @param {Page} page @param {string} title */
const shows = (page, title) => page.getByRole("heading", { name: title }).waitFor();

/** @param {Page} page @param {string} label @param {string} option */
async function choose(page, label, option) {
  await field(page, label).selectOption({ label: option });
  await settled(page);
}

/** @param {Page} page @param {string} label */
const chosen = (page, label) => field(page, label).locator("option:checked").textContent();

/** @param {Page} page */
const lookUp = (page) => press(page, "Look up").then(() => settled(page));

/** @param {Page} page @param {string} text */
async function paste(page, text) {
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await page.keyboard.press("ControlOrMeta+V");
  await shows(page, "How pasted text is read");
}

scenario("a table's columns and zone are shown first, and can be changed", async (page) => {
  await open(page, "bulk");
  const before = server.audited().length;
  const table = "Ticket,Reporter IP,Offender IP,Time\r\n7,198.51.100.45,198.51.100.44,2011-06-17 07:05\r\n";
  await page.locator("#file").setInputFiles({ name: "notices.csv", mimeType: "text/csv", buffer: Buffer.from(table) });
  await shows(page, "How notices.csv is read");
  assert.deepEqual([await chosen(page, "Address column"), await chosen(page, "Time column")], ["Choose…", "4: Time"]);
  assert.ok(await page.getByRole("button", { name: "Look up" }).isDisabled());

  await choose(page, "Address column", "3: Offender IP");
  assert.match((await column(page, "Read as")).join(), /choose the time zone/i);
  await choose(page, "Time zone, for", "Europe/Copenhagen");
  assert.deepEqual(await column(page, "Read as"), ["198.51.100.44 at 2011-06-17 05:05:00 UTC"]);
  assert.match(await page.locator(".grounds").innerText(), /Offender IP.*Europe\/Copenhagen/s);
  assert.equal(server.audited().length, before);
  await lookUp(page);
  assert.deepEqual(await column(page, "Holder"), ["CN-EARLY"]);

  await choose(page, "Time zone, for", "UTC");
  assert.deepEqual(await column(page, "Holder"), []);
  await lookUp(page);
  assert.deepEqual(await column(page, "Holder"), ["CN-LATE"]);
});

scenario("a file that is dropped before its case is typed is asked under that case alone", async (page) => {
  await open(page, HELD);
  const before = server.audited().length;
  for (const reference of ["T-1", "T-2"]) {
    await drop(page, "dropped.csv", ONE_ROW);
    assert.equal(await field(page, "Case reference").inputValue(), "");
    await field(page, "Case reference").fill(reference);
    await lookUp(page);
    await shows(page, "1 row from dropped.csv");
  }
  await field(page, "Case reference").fill("T-next");
  await downloaded(page);
  await page.getByRole("link", { name: "2011-06-17 08:05:00 UTC" }).click();
  assert.equal(await headline(page), "held CN-LATE held 198.51.100.44");
  await page.goBack();
  await shows(page, "1 row from dropped.csv");
  const entries = server
    .audited()
    .slice(before)
    .map((entry) => `${entry.question} ${entry.case}`);
  assert.deepEqual(entries, ["lookup T-1", "lookup T-2", "lookup T-2", "ip T-2", "ip T-2"]);

  await press(page, "Sign out");
  await signIn(page, TOKENS.bob);
  await page.getByRole("link", { name: "Bulk lookup" }).click();
  await settled(page);
  assert.equal(await page.locator("#result").innerText(), "");
  assert.equal(await page.locator("#file").inputValue(), "");
});

for (const [screen, options] of Object.entries({ desk: {}, phone: PHONE })) {
  scenario(
    `on a ${screen}, verdicts come first, and a filter finds the bad rows by number`,
    async (page) => {
      await open(page, "bulk");
      const isBad = (/** @type {number} */ row) => row % 55 === 0;
      const numbers = [...Array(500).keys()].map((at) => at + 2);
      const rows = numbers.map(
        (row) => `${"wide ".repeat(60)},${isBad(row) ? "nonsense" : "198.51.100.44"},2011-06-17T08:05:00Z\n`,
      );
      await drop(page, "feed.csv", `note,ip,time\n${rows.join("")}`);
      await lookUp(page);
      await shows(page, "500 rows from feed.csv");
      const verdict = await page.locator("td .badge").first().boundingBox();
      assert.ok(verdict && verdict.x + verdict.width < 360);
      assert.equal(await overhang(page), 0);

      await press(page, "error 9");
      assert.deepEqual(await column(page, "Row"), numbers.filter(isBad).map(String));
      assert.match((await column(page, "Holder"))[0] ?? "", /nonsense/);
      await press(page, "held 491");
      await press(page, "Last");
      assert.equal((await column(page, "Row")).at(-1), "501");
    },
    options,
  );
}

scenario("a table's own cells stay text, and are not taken for the answer", async (page) => {
  await open(page, "bulk");
  await drop(page, "own.csv", `circuit,verdict,7,ip,time\nCN-OWN,free,${HOSTILE},198.51.100.44,2011-06-17T08:05:00Z\n`);
  await lookUp(page);
  const cells = await Promise.all(["Verdict", "Holder", "input_circuit", "7"].map((name) => column(page, name)));
  assert.deepEqual(cells.flat(), ["held", "CN-LATE", "CN-OWN", HOSTILE]);
});

scenario("a table comes back in its own bytes, with the separator that is chosen", async (page) => {
  await open(page, "bulk");
  await drop(page, "excel.csv", Buffer.from("Kunde;IP;Time\r\nSøren;198.51.100.44;2011-06-17T08:05:00Z\r\n", "latin1"));
  await lookUp(page);
  await field(page, "Separator").selectOption({ label: "Semicolon" });
  const { name, bytes } = await saved(page);
  assert.equal(name, "excel-answers.csv");
  assert.match(bytes.toString("latin1"), /^Kunde;IP;Time;.*\r?\nSøren;198.51.100.44;.*;held;CN-LATE;/);
});

scenario("a workbook that is downloaded can be dropped again, and so can a zip", async (page) => {
  await open(page, "bulk");
  await drop(page, "feed.csv", ONE_ROW);
  await lookUp(page);
  const workbook = await saved(page, "Download xlsx");
  assert.equal(workbook.name, "feed-answers.xlsx");
  const zip = execFileSync("zip", ["-q", "-", "-"], { input: ONE_ROW });
  for (const { name, bytes } of [workbook, { name: "feed.zip", bytes: zip }]) {
    await drop(page, name, bytes);
    await lookUp(page);
    await shows(page, `1 row from ${name}`);
    assert.deepEqual(await column(page, "Holder"), ["CN-LATE"]);
  }
});

scenario("a mail that is pasted is answered for the time of its incident", async (page) => {
  await open(page, "search");
  await paste(
    page,
    `${MAIL_HEADERS}<Infringement xmlns="http://www.acns.net/ACNS"><Case><ID>42</ID></Case><Source>
<TimeStamp>2011-06-17T03:00:00Z</TimeStamp><IP_Address>198.51.100.44</IP_Address><Port>51413</Port>
</Source></Infringement>\n`,
  );
  assert.equal(await field(page, "Address column").count(), 0);
  await lookUp(page);
  assert.deepEqual(await column(page, "Holder"), ["CN-EARLY"]);
  await page.getByRole("link", { name: "2011-06-17 03:00:00 UTC" }).click();
  assert.equal(await headline(page), "held CN-EARLY held 198.51.100.44");
  assert.match(page.url(), /&port=51413&/);
});

scenario("free text offers its addresses and times, and a person picks", async (page) => {
  await open(page, "status");
  const before = server.audited().length;
  await paste(
    page,
    `${MAIL_HEADERS}Our host 192.0.2.80 was attacked by 198.51.100.44 port 51413\nat 2011-06-17 05:00:00, as we saw at 2011-06-17 09:00:00 UTC.\n`,
  );
  await press(page, "Confirm and search");
  assert.equal(server.audited().length, before);
  assert.ok(await page.getByRole("radio", { name: /^2011-06-17 05:00/ }).isDisabled());
  await choose(page, "Time zone, for", "Europe/Copenhagen");
  await page.getByRole("radio", { name: /^198.51.100.44 port 51413/ }).check();
  await page.getByRole("radio", { name: /^2011-06-17 05:00/ }).check();
  await field(page, "Case reference").fill("T-3");
  await press(page, "Confirm and search");
  assert.equal(await headline(page), "held CN-EARLY held 198.51.100.44");
  const entry = server.audited()[before];
  assert.deepEqual([entry?.case, entry?.at], ["T-3", "2011-06-17T03:00:00Z"]);
});

scenario("a file past the limit is refused before it is sent", async (page) => {
  await open(page, "bulk");
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array((16 << 20) + 1)], "big.csv"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  });
  assert.match(await page.getByRole("alert").innerText(), /big.csv is over 16 MiB/);
});
