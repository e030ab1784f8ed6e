// Links, Back and reloading: the place, and the case that goes with it.

import assert from "node:assert/strict";
import { usualLog } from "./logs.js";
import { serve } from "./servers.js";
import { copied, downloaded, field, following, HELD, isInSight, PHONE, pageAt, search, settled } from "./steps.js";

const server = await serve(usualLog());
const { scenario, open } = pageAt(server.url);

scenario("values are links, and Back returns", async (page) => {
  await open(page, HELD);
  const follow = (/** @type {string} */ name) =>
    following(page, () => page.getByRole("table").getByRole("link", { name }).first().click());
  assert.equal(await follow("CN-LATE"), "1 lease for CN-LATE");
  assert.equal(await follow("02:00:0a:04:05:02"), "1 lease for 02:00:0a:04:05:02");
  assert.equal(await follow("2011-06-17 10:00:00"), "held CN-LATE held 198.51.100.44");
  assert.equal(await following(page, () => page.goBack()), "1 lease for 02:00:0a:04:05:02");
});

scenario("a link of a lease before or after asks about that lease's own time", async (page) => {
  await open(page, HELD);
  for (const name of ["Timeline", "Leases"]) {
    const link = page.getByRole("region", { name }).getByRole("link", { name: "CN-EARLY", exact: true });
    assert.equal(await following(page, () => link.click()), "1 lease for CN-EARLY");
    await following(page, () => page.goBack());
  }
});

scenario("each question keeps its own case through Back, a reload and its links", async (page) => {
  /** @param {string | undefined} expected */
  async function isUnder(expected) {
    assert.equal(await field(page, "Case reference").inputValue(), expected ?? "");
    // What is typed for the next question changes nothing about this one.
    await field(page, "Case reference").fill("T-next");
    assert.equal((await copied(page, "Copy statement")).match(/^Case: (.*)/)?.[1], expected);
    assert.equal((await downloaded(page))[0]?.case, expected ?? "");
    assert.deepEqual(
      server
        .audited()
        .slice(-2)
        .map((entry) => entry.case),
      [expected ?? null, expected ?? null],
    );
  }
  await open(page, "search");
  for (const [reference, time] of Object.entries({ "T-1": "2011-06-17 03:00", "T-2": "2011-06-17 08:05" })) {
    await field(page, "Case reference").fill(reference);
    await search(page, "198.51.100.44", time);
    await isUnder(reference);
  }
  assert.equal(await following(page, () => page.goBack()), "held CN-EARLY held 198.51.100.44");
  await isUnder("T-1");
  await page.reload();
  await settled(page);
  await isUnder("T-1");
  await following(page, () => page.getByRole("link", { name: "2011-06-17 10:00:00" }).click());
  await isUnder("T-1");
  // As when a ticket's link is pasted into the address bar.
  await following(page, () => page.evaluate((link) => location.assign(link), `#${HELD}`));
  await isUnder(undefined);
});

for (const [screen, options] of Object.entries({ desk: { viewport: { width: 1280, height: 720 } }, phone: PHONE })) {
  scenario(
    `on a ${screen}, an answer comes into sight, and Back returns to the page and the spot`,
    async (page) => {
      await open(page, "search");
      await search(page, "10.0.0.0/23", "", "Whole history");
      assert.ok(await isInSight(page.locator("#result h1")));
      await page.getByRole("navigation", { name: "Leases" }).getByRole("button", { name: "Next" }).click();
      const link = page.getByRole("table").getByRole("link", { name: "CN-1-100", exact: true });
      await link.scrollIntoViewIfNeeded();
      const spot = await page.evaluate(() => Math.round(scrollY));
      assert.ok(spot > 500);

      assert.equal(await following(page, () => link.click()), "1 lease for CN-1-100");
      assert.ok(await isInSight(page.locator("#result h1:focus")));
      await following(page, () => page.goBack());
      assert.equal(await page.evaluate(() => Math.round(scrollY)), spot);
      assert.equal(await link.count(), 1);
    },
    options,
  );
}
