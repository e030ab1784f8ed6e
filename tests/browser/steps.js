// The browser that $BROWSER names, and what a person does in it.

import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium, firefox } from "playwright-core";
import { DOWNLOADS, stopServers, TOKENS } from "./servers.js";

/** @import {BrowserContextOptions, Page} from "playwright-core" */

export const HELD = "ip=198.51.100.44&at=2011-06-17T08:05:00Z";
export const PHONE = { viewport: { width: 360, height: 740 } };

const { BROWSER: executablePath = "" } = process.env;
const PATIENCE = Number(process.env.PATIENCE ?? 120) * 1000;
export const isFirefox = /firefox/i.test(executablePath);
// That channel drives an ordinary Firefox, and not Playwright's own build. From 1.65 on, Playwright begins with
// a command that Firefox up to 157 lacks, so package.json holds it back.
const browser = await (isFirefox
  ? firefox.launch({
      executablePath,
      downloadsPath: DOWNLOADS,
      channel: "moz-firefox",
      firefoxUserPrefs: { "dom.events.testing.asyncClipboard": true },
    })
  : chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] }));
after(() => browser.close().finally(stopServers));

/** For a screenshot in Firefox, Playwright itself adds the style `body {}`. */
const PLAYWRIGHTS_STYLE = `sha256-${hash("sha256", "body {}", "base64")}`;

/**
 * Tests of the page at `url`, each in a new profile.
 * One also fails on a script's error, a breach of the page's policy, or a request elsewhere.
 * @param {string} url
 */
export function pageAt(url) {
  /** @param {string} name @param {(page: Page) => Promise<void>} steps @param {BrowserContextOptions} [options] */
  function scenario(name, steps, options) {
    test(name, async () => {
      const permissions = isFirefox ? [] : ["clipboard-read", "clipboard-write"];
      const context = await browser.newContext({ permissions, ...options });
      context.setDefaultTimeout(PATIENCE);
      /** @type {string[]} */
      const faults = [];
      context.on("weberror", (error) => faults.push(String(error.error())));
      context.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
      context.on("console", (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()));
      context.on(
        "request",
        (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
      );
      await steps(await context.newPage()).finally(() => context.close());
      const own = faults.filter((fault) => !fault.includes(PLAYWRIGHTS_STYLE));
      assert.deepEqual(own, []);
    });
  }
  /** @param {Page} page @param {string} place */
  async function open(page, place) {
    await page.goto("about:blank");
    await page.goto(`${url}/#${place}&token=${TOKENS.alice}`);
    await settled(page);
  }
  return { scenario, open };
}

/** @param {Page} page */
export const settled = (page) => page.locator("#result[aria-busy=false]").waitFor({ state: "attached" });

/** @param {Page} page @param {string} name */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @param {Page} page @param {string} label */
export const field = (page, label) => page.getByLabel(label, { exact: label === "Time" }).filter({ visible: true });

/** @param {Page} page @param {string} token */
export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await press(page, "Sign in");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  await settled(page);
}

/** @param {Page} page */
export async function headline(page) {
  await settled(page);
  return (await page.locator("#result h1").innerText()).trim();
}

/** @param {Page} page @param {string} subject @param {string} time @param {string} [button] */
export async function submit(page, subject, time, button = "Search") {
  await field(page, "Address, subnet").fill(subject);
  await field(page, "Time").fill(time);
  await press(page, button);
}

/** @param {Parameters<typeof submit>} typed */
export const search = (...typed) => submit(...typed).then(() => headline(typed[0]));

/** Does what leaves this answer, and gives the next one's headline. @param {Page} page @param {() => Promise<unknown>} act */
export async function following(page, act) {
  const before = await page.locator("#result h1").elementHandle();
  await act();
  await before?.waitForElementState("hidden");
  return headline(page);
}

/** @param {Page} page @param {string} name */
export async function copied(page, name) {
  await page.evaluate(() => navigator.clipboard.writeText(""));
  const button = await page.getByRole("button", { name }).elementHandle();
  await page.locator("#announcement").evaluate((element) => element.replaceChildren());
  await button?.click();
  await page.locator("#announcement", { hasText: "Copied" }).waitFor({ state: "attached" });
  return page.evaluate(() => navigator.clipboard.readText());
}

/** Playwright misses the downloads of Firefox, which keeps a file empty until all of it is there. */
async function takeDownload() {
  for (const end = Date.now() + PATIENCE; Date.now() < end; await setTimeout(50)) {
    const [name, ...parts] = readdirSync(DOWNLOADS);
    if (!name || name.endsWith(".part") || parts.length > 0) continue;
    const bytes = readFileSync(join(DOWNLOADS, name));
    if (bytes.length === 0) continue;
    rmSync(join(DOWNLOADS, name));
    return { name, bytes };
  }
  throw new Error("nothing was downloaded");
}

/** @param {Page} page */
export async function saved(page, button = "Download CSV") {
  if (isFirefox) return press(page, button).then(takeDownload);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

/** The rows of a CSV, by the names of their columns. @param {Page} page @param {string} [button] */
export async function downloaded(page, button) {
  const lines = String((await saved(page, button)).bytes)
    .trim()
    .split("\n");
  const [names = [], ...rows] = lines.map((line) => line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/));
  return rows.map((cells) => Object.fromEntries(names.map((name, at) => [name, cells[at]])));
}

/** @param {Page} page @param {string} name */
export const column = (page, name) => page.locator(`td[data-name="${name}"]`).allInnerTexts();

/** By how many pixels the page is wider than its window. @param {Page} page */
export const overhang = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);

/** Whether all of it can be seen without scrolling. @param {import("playwright-core").Locator} locator */
export const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { top, left, bottom, right } = element.getBoundingClientRect();
    return top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth;
  });

/** @param {Page} page @param {string} name @param {string | Uint8Array} content */
export async function drop(page, name, content) {
  const file = { name, bytes: [...Buffer.from(content)] };
  await page.evaluate(({ name, bytes }) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, file);
  await settled(page);
}
