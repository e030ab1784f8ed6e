// The status, and a server in trouble.

import assert from "node:assert/strict";
import { line, usualLog } from "./logs.js";
import { serve } from "./servers.js";
import { column, HELD, pageAt } from "./steps.js";

const server = await serve(usualLog());
const { scenario, open } = pageAt(server.url);
const live = await serve([]);
const ofLive = pageAt(live.url);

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
  await page.getByRole("img", { name: "lines, peak 26" }).waitFor();
  await page.getByRole("link", { name: "1 d" }).click();
  await page.getByRole("img", { name: "lines, peak 248" }).waitFor();
});

ofLive.scenario("an open status shows a silence as it begins, and then that the database is gone", async (page) => {
  await ofLive.open(page, "status");
  assert.equal(await page.locator("p.error").count(), 0);
  // A busy server, up to now.
  const now = Math.floor(Date.now() / 1000);
  live.replay(
    [...Array(6000).keys()].map((step) =>
      line(now - 599 + Math.floor(step / 10), `10.0.0.${step % 250}`, `CN-${step % 250}`, 1, 50),
    ),
  );
  assert.match(await page.locator("p.error").innerText(), /^Silent: bng1 \(last event [1-9]\d* (s|min) ago\)/);
  assert.deepEqual(await column(page, "State"), ["Silent"]);

  await live.stopRedis();
  assert.match(await page.getByRole("alert").innerText(), /cannot be read just now/);
  assert.equal(await page.locator(".tiles").count(), 0);
  await ofLive.open(page, HELD);
  const said = await page.getByRole("alert").innerText();
  assert.match(said, /^The database .* tell the operator/);
  assert.doesNotMatch(said, /--|redis\.sock/);
});
