// Signing in and out.

import assert from "node:assert/strict";
import { usualLog } from "./logs.js";
import { serve, TOKENS } from "./servers.js";
import { field, HELD, headline, pageAt, press, search, settled, signIn } from "./steps.js";

const server = await serve(usualLog());
const { scenario, open } = pageAt(server.url);

scenario("a link from a ticket asks for a token, and then gives its answer", async (page) => {
  await page.goto(`${server.url}/#${HELD}`);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  assert.match(await page.getByRole("alert").innerText(), /not one of this server/);
  await page.getByLabel("Token").fill(` ${TOKENS.alice} `);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  assert.equal(await headline(page), "held CN-LATE held 198.51.100.44");
  assert.equal(await page.evaluate(() => localStorage.length), 0);

  await page.getByRole("button", { name: "Sign out" }).click();
  assert.doesNotMatch(await page.content(), /CN-LATE/);
  await page.reload();
  await page.getByLabel("Token").waitFor();
});

/** All that a tab shows or keeps. @param {import("playwright-core").Page} page */
const traces = (page) =>
  page.evaluate(() => {
    const typed = [...document.querySelectorAll("input, textarea")].map((field) => Reflect.get(field, "value"));
    const parts = document.querySelectorAll("header, #result > :not(.examples), #announcement");
    const shown = [...parts].map((part) => part.textContent);
    return JSON.stringify([location.hash, history.state, typed, shown, { ...sessionStorage }, { ...localStorage }]);
  });
const OF_ALICE = /CN-|198\.51\.100\.44|T-1|alice|aaaa/;

for (const isRemembered of [true, false]) {
  scenario(
    `a sign-out leaves nothing in any tab, with a token kept ${isRemembered ? "for all" : "by each"}`,
    async (page) => {
      const other = await page.context().newPage();
      for (const tab of [page, other]) {
        await tab.bringToFront();
        await tab.goto(`${server.url}/#search`);
        if (isRemembered && tab === page) await tab.getByLabel("Stay signed in").check();
        await (isRemembered && tab === other ? settled(tab) : signIn(tab, TOKENS.alice));
        await field(tab, "Case reference").fill("T-1");
        await search(tab, "198.51.100.44", "2011-06-17 03:00");
        await search(tab, "198.51.100.44", "2011-06-17 08:05");
      }
      await press(other, "Sign out");
      for (const tab of [page, other]) {
        await tab.bringToFront();
        await tab.getByLabel("Token").waitFor();
        assert.doesNotMatch(await traces(tab), OF_ALICE);
        await signIn(tab, TOKENS.bob);
        await tab.goBack();
        await settled(tab);
        assert.doesNotMatch(await traces(tab), OF_ALICE);
      }
      assert.deepEqual(
        server.audited().filter(({ user }) => user === "bob"),
        [],
      );
    },
  );
}

scenario("another user's sign-in link signs the last one out, and a wrong one does not", async (page) => {
  await open(page, HELD);
  const other = await page.context().newPage();
  await other.goto(`${server.url}/#token=wrong`);
  await settled(other);
  assert.equal(await headline(page), "held CN-LATE held 198.51.100.44");
  await other.goto("about:blank");
  await other.goto(`${server.url}/#token=${TOKENS.bob}`);
  await page.locator("#result h1").waitFor({ state: "detached" });
  await settled(page);
  assert.doesNotMatch(await traces(page), OF_ALICE);
  assert.deepEqual(
    server.audited().filter(({ user }) => user === "bob"),
    [],
  );
});
