// The HTTP API. Paths are relative, so a proxy may add a prefix.

import { token } from "./session.js";

/**
 * @typedef {"held" | "unconfirmed" | "ambiguous" | "free" | "no-data"} Verdict
 * @typedef {"never-seen" | "hole" | "after-hole" | "past-retention" | "future" | "unreadable-line" | "unknown-release"
 *   | "handover" | "contested" | "same-second-release" | "circuit-not-seen" | "past-import" | "wrong-clock"
 *   | "lost-writes" | "start-lost" | "end-lost" | "update-overdue" | "no-lease-time" | "overlap" | "no-port"
 *   | "inside-unknown" | "inside-changed"} Reason
 * @typedef {"not-listed" | "overlap" | "past-import" | "incomplete"} CustomerDoubt
 * @typedef {"between-lines" | "lease-time" | "imported"} Basis
 * @typedef {"no-logs" | "silence" | "loss" | "retention" | "clock"} Cause
 * @typedef {{from: string | null, to: string | null}} Hole
 * @typedef {Hole & {source: string | null, cause: Cause}} HoleFound
 * @typedef {{ip: string, circuit: string | null, start: string, stop: string | null, last_seen: string | null,
 *   service_type: string | null, access_type: string | null, mac: string | null,
 *   user: string | null, node: string | null, client_id: string | null, open: boolean}} Lease
 * @typedef {{ip: string, first_port: number, last_port: number, protocol: string | null, inside: string | null,
 *   start: string, stop: string | null, last_seen: string | null, circuit: string | null, user: string | null,
 *   node: string | null, open: boolean}} Block
 * @typedef {{verdict?: Verdict, reason?: Reason | null, near_handover?: boolean, candidates?: string[],
 *   basis?: Basis | null, line_before?: string | null, line_after?: string | null, hole?: HoleFound | null,
 *   doubtful_line?: string | null, advice?: string | null, port?: number | null, port_used?: boolean, blocks?: Block[],
 *   leases: Lease[], truncated: boolean, at: string | null, from: string | null, to: string | null,
 *   holes: Hole[], may_be_incomplete: boolean, warning?: string, customer?: string,
 *   customer_doubt?: CustomerDoubt}} Answer
 * @typedef {{host: string | null, newest_line: string | null, lag_seconds: number | null, holes: Hole[]}} Logs
 * @typedef {Omit<Logs, "holes"> & {lines_a_second: number | null, clock_error_seconds: number | null,
 *   retired: string | null, is_silent: boolean, holes: HoleFound[]}} Source
 * @typedef {{user: string, version: string, timezone: string, now: string, kept_from: string | null, logs: Logs,
 *   servers: Source[],
 *   daemon: {unread_bytes: number, lines_rejected: number, conflicts: number, gaps: number} | null}} Status
 * @typedef {{name: string, precision: number, precisions: number[], samples: {time: string, count: number}[]}} Series
 * @typedef {{row_number: number, cells: string[], ip: string | null, port: number | null, protocol: string | null,
 *   time_utc: string | null, error: string | null}} Sample
 * @typedef {{addresses: {ip: string, port: number | null, context: string}[],
 *   times: {text: string, time_utc: string | null, error: string | null, context: string}[]}} Found
 * @typedef {{kind: "table" | "workbook" | "notices" | "text", described: string | null, problem: string | null,
 *   needs: string[], sheets: string[], sheet: number | null, columns: string[], chosen: Record<string, number | null>,
 *   header_zone: string | null, input_zone: string | null, rows: Sample[], found: Found | null}} Preview
 */

const UNREACHABLE = "The server cannot be reached. Try again in a minute, or tell the operator.";

export class Unauthorized extends Error {}

/**
 * Posts `body`, if there is one.
 * @param {string} path @param {Record<string, string>} parameters
 * @param {{body?: Blob, bearer?: string | null, signal?: AbortSignal}} [options]
 */
export async function request(path, parameters, { body, bearer = token(), signal } = {}) {
  // The server may read a `+` as an offset's sign.
  const query = String(new URLSearchParams(parameters)).replaceAll("+", "%20");
  const options = { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${bearer}` }, body, signal };
  const response = await fetch(`api/v1/${path}?${query}`, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.status === 401) throw new Unauthorized("That token is not one of this server’s.");
  if (response.ok) return response;
  // What is not JSON comes from a proxy.
  const ofProxy = response.status === 413 ? "The file is too large for the proxy in front of the server." : UNREACHABLE;
  const failure = await response.json().catch(() => ({ error: `${ofProxy} (Status ${response.status})` }));
  throw new Error(failure.error);
}

/** @template T @param {string} path @param {Record<string, string>} [parameters] @param {AbortSignal} [signal] @returns {Promise<T>} */
export const get = async (path, parameters = {}, signal) => (await request(path, parameters, { signal })).json();
