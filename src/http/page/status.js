// The status view: lag, sources, coverage and the counters.

import { get } from "./api.js";
import { card, failure, html, svg, table } from "./dom.js";
import { clock, DAY, knownZone, length, local, MINUTE } from "./time.js";
import { spanOfHole, timeline } from "./timeline.js";

/** @import {Logs, Series, Source, Status} from "./api.js" @import {View} from "./main.js" */

const COVERAGE_SHOWN = 31 * DAY;
const HOLES_LISTED = 10;
const USUAL_PRECISION = "3600";
const REFRESH = 5000;
const PATIENCE = 20_000;

/** @param {Logs} logs */
const nameOf = ({ host }) => (host === null ? "All logs" : host || "No host name");

/** @param {Logs} logs */
const lagOf = ({ lag_seconds: lag }) =>
  lag === null ? "None yet" : `${length(Math.abs(lag))} ${lag < 0 ? "ahead" : "ago"}`;

/** @param {Status} status @param {string} zone */
function tiles({ logs, servers, daemon, kept_from }, zone) {
  const figures = {
    "Newest line": lagOf(logs),
    Sources: String(servers.length),
    "Leases kept": kept_from ? `From ${clock(Date.parse(kept_from), zone).slice(0, 10)}` : "All",
    "Bytes not yet read": daemon?.unread_bytes.toLocaleString("en"),
    "Lines rejected since start": daemon?.lines_rejected.toLocaleString("en"),
    "Conflicts since start": daemon?.conflicts.toLocaleString("en"),
    "Gaps in reading since start": daemon?.gaps.toLocaleString("en"),
  };
  const known = Object.entries(figures).filter(([, figure]) => figure);
  const drawn = known.map(([name, figure]) =>
    html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, figure)),
  );
  return html("dl", { class: "tiles" }, ...drawn);
}

/** @param {Status} status */
function silences({ servers }) {
  const silent = servers.filter(({ is_silent, retired }) => is_silent && !retired);
  if (silent.length === 0) return [];
  const named = silent.slice(0, HOLES_LISTED).map((source) => `${nameOf(source)} (last event ${lagOf(source)})`);
  const more = silent.length > named.length ? ` and ${silent.length - named.length} more` : "";
  const text = `Silent: ${named.join(", ")}${more}. Answers about those pools are in doubt from then on.`;
  return [html("p", { class: "error" }, text)];
}

/** @param {Source} source */
function clockOf({ clock_error_seconds: error }) {
  if (error === null) return "Not checked";
  return error === 0 ? "Right" : `${length(Math.abs(error))} ${error > 0 ? "ahead" : "behind"}`;
}

/** @param {Status} status @param {string} zone */
function sources({ servers }, zone) {
  /** @param {Source} source */
  const state = ({ retired, is_silent }) => {
    if (retired) return `Retired since ${local(retired, zone)}`;
    return is_silent ? html("strong", { class: "badge silent" }, "Silent") : "No open hole";
  };
  const rows = servers.map((source) => [
    nameOf(source),
    state(source),
    source.lines_a_second?.toLocaleString("en", { maximumSignificantDigits: 2 }) ?? "–",
    source.newest_line ? local(source.newest_line, zone) : "–",
    clockOf(source),
    String(source.holes.filter(({ from, to }) => from && to).length),
  ]);
  const names = ["Source", "State", "Lines a second", "Last event", "Clock", "Past holes"];
  return rows.length > 0 ? [card("Sources", [], table(names, rows))] : [];
}

/** @param {Status} status @param {string} zone */
function coverage({ logs, servers, now }, zone) {
  const end = Date.parse(logs.newest_line ?? now);
  const start = Math.max(Date.parse(logs.holes[0]?.to ?? "") + 1000 || 0, end - COVERAGE_SHOWN);
  // An outage shows up to now, but an old archive is not squeezed to nothing.
  const shown = { from: start, to: Math.max(Math.min(Date.parse(now), end + COVERAGE_SHOWN), end, start + MINUTE) };
  const all = servers.length === 1 ? servers : [logs, ...servers];
  const lanes = all.map((logs) => ({
    label: html("span", {}, nameOf(logs), html("small", {}, lagOf(logs))),
    bars: [{ ...shown, title: nameOf(logs) }],
    holes: logs.holes,
  }));
  const holes = servers
    .flatMap((logs) => logs.holes.map((hole) => ({ logs, hole, ...spanOfHole(hole) })))
    .filter(({ hole, from }) => hole.from && from <= Date.parse(now))
    .sort((one, other) => other.from - one.from);
  const rows = holes.slice(0, HOLES_LISTED).map(({ logs, hole, from, to }) => {
    const ends = [hole.from, hole.to].map((time) => (time ? local(time, zone) : "Now"));
    return [nameOf(logs), ...ends, length(Math.max(to - from, 0) / 1000 + 1), hole.cause.replace("-", " ")];
  });
  return [
    card("Coverage", [], html("div", { class: "coverage" }, timeline(lanes, shown, zone, { barName: "Logged" }))),
    ...(rows.length > 0 ? [card("Latest holes", [], table(["Source", "From", "To", "Length", "Cause"], rows))] : []),
  ];
}

/** @param {Series} series @param {string} zone */
function chart({ name, samples }, zone) {
  const peak = Math.max(0, ...samples.map(({ count }) => count));
  const bars = samples.map(({ time, count }, index) => {
    const height = (100 * Math.max(count, 0)) / (peak || 1);
    const shape = { x: String(index), y: String(100 - height), width: "1", height: String(height) };
    return svg("rect", shape, svg("title", {}, `${local(time, zone)}: ${count.toLocaleString("en")}`));
  });
  const figures = `peak ${peak.toLocaleString("en")}`;
  const frame = { viewBox: `0 0 ${samples.length} 100`, preserveAspectRatio: "none" };
  const ends = [samples[0], samples.at(-1)].map(
    (sample) => sample && clock(Date.parse(sample.time), zone).slice(0, 16),
  );
  return html(
    "figure",
    { class: "chart" },
    html("figcaption", {}, html("strong", {}, name), html("span", { class: "muted" }, figures)),
    svg("svg", { ...frame, role: "img", "aria-label": `${name}, ${figures}` }, ...bars),
    html("div", { class: "ends" }, ...ends.map((end) => html("span", {}, end))),
  );
}

/** @param {string | null} wanted @param {string} zone @param {AbortSignal} signal */
async function counters(wanted, zone, signal) {
  /** @param {string} precision @returns {Promise<{counters: Series[]}>} */
  const read = (precision) => get("counters", { precision }, signal);
  let { counters } = await read(wanted || USUAL_PRECISION);
  if (counters.length === 0) ({ counters } = await read(""));
  const [first] = counters;
  if (!first) return card("Counters", [], html("p", { class: "muted" }, "Nothing has been counted yet."));
  const choices = first.precisions.map((seconds) =>
    html("a", { href: `#status=${seconds}`, "aria-current": String(seconds === first.precision) }, length(seconds)),
  );
  const choice = html("nav", { class: "choices", "aria-label": "Length of a bar" }, ...choices);
  return card("Counters", [choice], html("div", { class: "charts" }, ...counters.map((series) => chart(series, zone))));
}

/** @param {URLSearchParams} fragment @param {Status} status @param {AbortSignal} signal */
async function parts(fragment, status, signal) {
  const zone = knownZone(status.timezone);
  const footer = `As of ${local(status.now, zone)}. Times are in ${zone}. leasedex ${status.version}.`;
  return [
    ...silences(status),
    tiles(status, zone),
    ...sources(status, zone),
    ...coverage(status, zone),
    await counters(fragment.get("status"), zone, signal),
    html("p", { class: "muted" }, footer),
  ];
}

/** It keeps itself up to date until `signal`. @param {URLSearchParams} fragment @param {Status} status @param {AbortSignal} signal @returns {Promise<View>} */
export async function statusView(fragment, status, signal) {
  const view = html("div", { class: "stack" }, ...(await parts(fragment, status, signal)));
  async function refresh() {
    if (signal.aborted) return;
    if (!document.hidden) {
      const patience = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]);
      // Old figures would say that all is well, so an error takes their place.
      const fresh = await get("status", {}, patience)
        .then((status) => parts(fragment, /** @type {Status} */ (status), patience))
        .catch((error) => [failure(error)]);
      const focused = view.querySelector("a:focus")?.getAttribute("href");
      view.replaceChildren(...fresh);
      if (focused) view.querySelector(`a[href="${focused}"]`)?.closest("a")?.focus({ preventScroll: true });
    }
    setTimeout(refresh, REFRESH);
  }
  setTimeout(refresh, REFRESH);
  return { content: [view] };
}
