// Users, nodes, prefixes, blocks of ports and customers.

import assert from "node:assert/strict";
import { accounting } from "./logs.js";
import { serve } from "./servers.js";
import { column, copied, downloaded, drop, following, pageAt, press, search, settled } from "./steps.js";

/** @import {Page} from "playwright-core" */

const AT = "2011-06-17 08:05";
const CUSTOMERS = `customer,circuit,node,user,from,until
K-1,eth 1,olt1,,2011-01-01,
K-2,eth 1,olt2,,2011-01-01,
K-3,,,bo@isp.example,2011-06-17,2011-06-17
K-4,,,cy@isp.example,2011-01-01,
`;

const server = await serve(accounting());
server.feed(["customers", "import", "--input-zone=UTC"], CUSTOMERS);
const { scenario, open } = pageAt(server.url);

/** What the answer says below its headline, by label. @param {Page} page */
async function explained(page) {
  const [labels, texts] = await Promise.all(
    ["dt", "dd"].map((tag) => page.locator(`.grounds ${tag}`).allTextContents()),
  );
  return Object.fromEntries((labels ?? []).map((label, at) => [label, texts?.[at]]));
}

scenario("a port leads through its block to the holder and the customer, and to no other", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "203.0.113.9:1500", AT), "held eth 1 held 203.0.113.9 port 1500");
  const said = await explained(page);
  assert.deepEqual([said.Customer, said.User, said.Node], ["K-1", "ann@isp.example", "olt1"]);
  assert.match(
    said["Step 1"] ?? "",
    /^Ports 1000 to 1999 .* inside address 100.64.0.1, from 2011-06-17 00:00:00 UTC on/,
  );
  assert.deepEqual(await column(page, "Stop"), ["not ended", "not ended"]);
  const statement = await copied(page, "Copy statement");
  assert.match(statement, /^Address: 203.0.113.9\nPort: 1500\n.*Inside address: 100.64.0.1\nCustomer: K-1\n/s);
  const rows = await downloaded(page);
  assert.deepEqual(
    rows.map((row) => [row.customer, row.user, row.block_first_port, row.stop, row.block_stop]),
    [["K-1", "ann@isp.example", "1000", "", ""]],
  );
  assert.doesNotMatch(statement + JSON.stringify(rows), /bo@|olt2|K-2/);
});

scenario("a session's block names its holder without an inside address", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "203.0.113.9 port 3000", AT), "held cy@isp.example held 203.0.113.9 port 3000");
  assert.match(await copied(page, "Copy statement"), /ports: 3000 to 3999\n.*Customer: K-4\nUser: cy@isp.example\n/s);
  assert.equal((await downloaded(page))[0]?.user, "cy@isp.example");
});

scenario("a shared address without a port shows its blocks, and its statement names nobody", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "203.0.113.9", AT), "ambiguous Only a port can tell who used 203.0.113.9");
  assert.equal((await explained(page)).Next, "Ask for the source port.");
  assert.deepEqual(await column(page, "Ports"), ["1000 to 1999", "2000 to 2999", "3000 to 3999"]);
  assert.doesNotMatch((await copied(page, "Copy statement")) + JSON.stringify(await downloaded(page)), /@|eth 1|K-\d/);
  assert.equal(await search(page, "203.0.113.9", "", "Whole history"), "3 blocks for 203.0.113.9");
});

scenario("an address finds its prefix, and a user and a circuit on a node can be asked about", async (page) => {
  await open(page, "search");
  assert.equal(await search(page, "2001:db8:700:1::5", AT), "held cy@isp.example held 2001:db8:700:1::5");
  assert.match((await explained(page)).Prefix ?? "", /2001:db8:700::\/56/);
  assert.equal(await following(page, () => page.locator("#result h1 a").click()), "1 lease for cy@isp.example");
  assert.equal(server.audited().at(-1)?.question, "user");

  assert.equal(await search(page, "eth 1", AT), "2 leases for eth 1");
  assert.deepEqual(await column(page, "Node"), ["olt1", "olt2"]);
  const link = page.getByRole("table").getByRole("link", { name: "eth 1" }).last();
  assert.equal(await following(page, () => link.click()), "1 lease for eth 1 node: olt2");
  assert.deepEqual(await column(page, "User"), ["bo@isp.example"]);
  assert.equal(await search(page, "eth 1 node: olt1", AT), "1 lease for eth 1 node: olt1");
  assert.deepEqual(await column(page, "Address"), ["100.64.0.1"]);
});

scenario("rows that overlap name no customer, and a table is summed by customer", async (page) => {
  await open(page, "ip=100.64.0.2&at=2011-06-17T08:05:00Z");
  assert.match((await explained(page)).Customer ?? "", /^Not known: .* several customers/);
  const rows = [1000, 1001, 2000, 3000].map((port) => `203.0.113.9,${port},2011-06-17T08:05:00Z,mine\n`);
  await drop(page, "feed.csv", `ip,port,time,customer\n${rows.join("")}`);
  await press(page, "Look up");
  await settled(page);
  assert.deepEqual((await column(page, "Holder")).slice(1), [
    "K-1, ann@isp.example, eth 1, olt1",
    "bo@isp.example, eth 1, olt2",
    "K-4, cy@isp.example, 192.0.2.200",
  ]);
  assert.equal((await column(page, "Note"))[2], "no customer: overlap");
  const summed = (await downloaded(page, "CSV by customer")).map((row) => `${row.customer} ${row.rows}`);
  assert.deepEqual(summed, ["K-1 2", "K-4 1", " 1"]);
});
