// The real programs that the tests run against. Each ends with its file of tests.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @import {ChildProcess} from "node:child_process" @import {AddressInfo} from "node:net" */

const { LEASEDEX = "leasedex" } = process.env;
export const TOKENS = { alice: "a".repeat(32), bob: "b".repeat(32) };

const root = mkdtempSync(join(tmpdir(), "leasedex-browser-"));
export const DOWNLOADS = mkdtempSync(join(root, "downloads-"));
/** @type {ChildProcess[]} */
const started = [];

/** @param {ChildProcess} child */
async function stop(child) {
  if (child.kill()) await once(child, "exit");
}

export async function stopServers() {
  await Promise.all(started.map(stop));
  rmSync(root, { recursive: true });
}
// Also where a test file fails before its first test.
process.on("exit", () => started.map((child) => child.kill()));

/**
 * Starts a program, and waits until it has said `ready`.
 * @param {string} program @param {string[]} args @param {RegExp} ready
 * @returns {Promise<{child: ChildProcess, found: string[]}>}
 */
const start = (program, args, ready) =>
  new Promise((resolve, reject) => {
    const child = spawn(program, args);
    let said = "";
    started.push(child);
    child.on("error", reject).on("exit", () => reject(new Error(`${program} ended: ${said}`)));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (more) => {
        said += more;
        const found = said.match(ready);
        if (found) resolve({ child, found });
      });
    }
  });

/** A server with a Redis of its own. @param {Iterable<string>} log */
export async function serve(log) {
  const folder = mkdtempSync(join(root, "server-"));
  const [socket, tokens, audit] = [join(folder, "redis.sock"), join(folder, "tokens"), join(folder, "audit.log")];
  const listen = ["--port", "0", "--unixsocket", socket];
  const redis = await start("redis-server", [...listen, "--dir", folder, "--save", ""], /ready to accept/i);
  const database = `--redis=unix://${socket}`;
  /** @param {string[]} command @param {Iterable<string>} lines its standard input */
  const feed = (command, lines) =>
    execFileSync(LEASEDEX, [...command, database, "-"], { input: [...lines].join(""), stdio: "pipe" });
  /** @param {Iterable<string>} lines */
  const replay = (lines) => feed(["replay"], lines);
  replay(log);
  writeFileSync(tokens, `alice:${TOKENS.alice}\nbob:${TOKENS.bob}\n`, { mode: 0o600 });
  const args = ["serve", database, "--listen=127.0.0.1:0", `--token-file=${tokens}`, `--audit-log=${audit}`];
  const { child, found } = await start(LEASEDEX, args, /serving on (http:\/\/[\d.:]+)\//);
  return {
    url: found[1] ?? "",
    feed,
    replay,
    stop: () => stop(child),
    stopRedis: () => stop(redis.child),
    /** @returns {Record<string, string | null>[]} */
    audited: () => JSON.parse(`[${readFileSync(audit, "utf8").trimEnd().replaceAll("\n", ",")}]`),
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** nginx with TLS, set up as the manual says. @param {Record<string, string>} upstreams by prefix */
export async function proxy(upstreams) {
  const folder = mkdtempSync(join(root, "proxy-"));
  const key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "certificate.pem"];
  execFileSync("openssl", ["req", "-x509", ...key, "-subj", "/CN=127.0.0.1"], { cwd: folder, stdio: "pipe" });
  const manual = readFileSync(new URL("../../docs/http.md", import.meta.url), "utf8");
  const [location = ""] = manual.match(/location \/leases\/ \{[^}]*\}/) ?? [];
  const locations = Object.entries(upstreams).map(([prefix, url]) =>
    location.replace("/leases/", `${prefix}/`).replace("http://127.0.0.1:8067", url),
  );
  const port = await freePort();
  const settings = `daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
    http {
      ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
      access_log off;
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        ${locations.join("\n")}
      }
    }`;
  writeFileSync(join(folder, "nginx.conf"), settings);
  await start("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], /RLIMIT_NOFILE/);
  return `https://127.0.0.1:${port}`;
}
