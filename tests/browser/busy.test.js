// Addresses with thousands of leases.

import assert from "node:assert/strict";
import { busyLog, START } from "./logs.js";
import { serve } from "./servers.js";
import { column, headline, pageAt, saved } from "./steps.js";

const server = await serve(busyLog());
const { scenario, open } = pageAt(server.url);

/** The share of a lane's middle row of pixels that is not the track's colour. @param {import("playwright-core").Page} page */
async function painted(page) {
  const picture = [...(await page.locator(".track").first().screenshot())];
  return page.evaluate(async (bytes) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(bytes)]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas?.drawImage(image, 0, 0);
    const row = canvas?.getImageData(0, image.height >> 1, image.width, 1).data ?? [];
    return [...row].filter((red, at) => at % 4 === 0 && red < 200).length / image.width;
  }, picture);
}

scenario("thousands of leases make a solid bar, of few holders or of many", async (page) => {
  for (const address of ["203.0.113.1", "203.0.113.2"]) {
    await open(page, `ip=${address}&history=true`);
    assert.equal(await headline(page), `3,000 leases for ${address}`);
    const share = await painted(page);
    assert.ok(share > 0.9, `${address}: ${share}`);
  }
});

scenario("the answering lease is shown between its neighbours", async (page) => {
  const at = new Date((START + 72_005) * 1000).toISOString();
  // The second has more leases within a day than one answer.
  for (const [address, name, number] of [
    ["203.0.113.2", "CN-", 1500],
    ["203.0.113.3", "CN-FAST-", 6000],
  ]) {
    await open(page, `ip=${address}&at=${at}`);
    const around = [...Array(11).keys()].map((place) => `${name}${Number(number) - 5 + place}`);
    assert.deepEqual(await column(page, "Circuit"), around);
    assert.match(await page.locator("tr:has(mark)").innerText(), new RegExp(`${name}${number}\\s`));
    assert.ok((await page.locator(".lane").allInnerTexts()).includes(`${name}${number}`));
  }
});

scenario("a CSV that is cut says so in its name and in each row", async (page) => {
  await open(page, "ip=203.0.113.3&history=true");
  const { name, bytes } = await saved(page);
  assert.equal(name, "leases-truncated.csv");
  assert.equal(String(bytes).match(/only the latest 10,000 leases/g)?.length, 10_000);
});
