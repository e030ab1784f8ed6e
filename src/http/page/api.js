// The HTTP API, and the token that opens it. Paths are relative, so a proxy may add a prefix.

/**
 * @typedef {"held" | "unconfirmed" | "ambiguous" | "free" | "no-data"} Verdict
 * @typedef {"never-seen" | "hole" | "after-hole" | "past-retention" | "future" | "unreadable-line" | "unknown-release"
 *   | "handover" | "contested" | "same-second-release" | "circuit-not-seen" | "past-import" | "wrong-clock"
 *   | "lost-writes"} Reason
 * @typedef {"between-lines" | "lease-time" | "imported"} Basis
 * @typedef {"no-logs" | "silence" | "loss" | "retention" | "clock"} Cause
 * @typedef {{from: string | null, to: string | null}} Hole
 * @typedef {Hole & {source: string | null, cause: Cause}} HoleFound
 * @typedef {{ip: string, circuit: string | null, start: string, stop: string, last_seen: string | null,
 *   service_type: string | null, access_type: string | null, mac: string | null}} Lease
 * @typedef {{verdict?: Verdict, reason?: Reason | null, near_handover?: boolean, candidates?: string[],
 *   basis?: Basis | null, line_before?: string | null, line_after?: string | null, hole?: HoleFound | null,
 *   doubtful_line?: string | null, advice?: string | null,
 *   leases: Lease[], truncated: boolean, at: string | null, from: string | null, to: string | null,
 *   holes: Hole[], may_be_incomplete: boolean, warning?: string}} Answer
 * @typedef {{host: string | null, newest_line: string | null, lag_seconds: number | null, holes: Hole[]}} Logs
 * @typedef {Omit<Logs, "holes"> & {lines_a_second: number | null, clock_error_seconds: number | null,
 *   retired: string | null, is_silent: boolean, holes: HoleFound[]}} Source
 * @typedef {{user: string, version: string, timezone: string, now: string, kept_from: string | null, logs: Logs,
 *   servers: Source[],
 *   daemon: {unread_bytes: number, lines_rejected: number, conflicts: number, gaps: number} | null}} Status
 * @typedef {{name: string, precision: number, precisions: number[], samples: {time: string, count: number}[]}} Series
 */

const TOKEN_KEY = "leasedex-token";

export class Unauthorized extends Error {}

export const token = () => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);

export function signOut() {
  sessionStorage.removeItem(TOKEN_KEY);
  localStorage.removeItem(TOKEN_KEY);
}

/** @param {string} typed @param {boolean} isRemembered beyond this tab */
export function signIn(typed, isRemembered) {
  signOut();
  // No token has other characters, and a header could not carry them.
  (isRemembered ? localStorage : sessionStorage).setItem(TOKEN_KEY, typed.trim().replace(/[^!-~]/g, " "));
}

/** Posts `body`, if there is one. @param {string} path @param {Record<string, string>} parameters @param {Blob} [body] */
export async function request(path, parameters, body) {
  // The server may read a `+` as an offset's sign.
  const query = String(new URLSearchParams(parameters)).replaceAll("+", "%20");
  const options = { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${token()}` }, body };
  const response = await fetch(`api/v1/${path}?${query}`, options).catch(() => {
    throw new Error(`The server cannot be reached${body ? ", or the file is too large or has changed" : ""}.`);
  });
  if (response.status === 401) throw new Unauthorized("That token is not one of this server’s.");
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  throw new Error(failure.error);
}

/** @template T @param {string} path @param {Record<string, string>} [parameters] @returns {Promise<T>} */
export const get = async (path, parameters = {}) => (await request(path, parameters)).json();
