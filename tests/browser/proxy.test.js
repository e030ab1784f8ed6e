// The page behind nginx, with TLS and a prefix to its path.

import assert from "node:assert/strict";
import { usualLog } from "./logs.js";
import { proxy, serve, TOKENS } from "./servers.js";
import { copied, downloaded, drop, HELD, headline, pageAt, press, search, signIn } from "./steps.js";

const SELF_SIGNED = { ignoreHTTPSErrors: true };

const [server, other] = [await serve(usualLog()), await serve([])];
const origin = await proxy({ "/leases": server.url, "/gone": other.url });
const { scenario, open } = pageAt(`${origin}/leases`);

scenario(
  "every view works under a prefix",
  async (page) => {
    await page.goto(`${origin}/leases#${HELD}`);
    await signIn(page, TOKENS.alice);
    assert.equal(await headline(page), "held CN-LATE held 198.51.100.44");
    assert.equal(await copied(page, "Copy link"), `${origin}/leases/#${HELD}&tz=UTC`);
    assert.equal(
      await search(page, "olt1 eth 1/1/03?a=b&c#d+5%", "2011-06-17"),
      "1 lease for olt1 eth 1/1/03?a=b&c#d+5%",
    );
    assert.equal(server.audited().at(-1)?.forwarded_for, "127.0.0.1");

    await page.getByRole("link", { name: "Status" }).click();
    await page.getByRole("img", { name: "lines, peak" }).waitFor();
    await drop(page, "notices.csv", "ip,time\n198.51.100.44,2011-06-17T08:05:00Z\n");
    await press(page, "Look up");
    assert.equal((await downloaded(page))[0]?.circuit, "CN-LATE");
  },
  SELF_SIGNED,
);

scenario(
  "a token is not offered under another prefix, and a proxy's own error is put in words",
  async (page) => {
    await open(page, HELD);
    await page.goto(`${origin}/gone/`);
    await page.getByLabel("Token").waitFor();
    await other.stop();
    await signIn(page, TOKENS.alice);
    assert.match(await page.getByRole("alert").innerText(), /^The server cannot be reached.*502/);
  },
  SELF_SIGNED,
);
