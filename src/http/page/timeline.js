// Lanes of bars along a time axis, with the holes in the logs shaded.

import { html } from "./dom.js";
import { ahead, clock, DAY, HOUR, local, MINUTE } from "./time.js";

/**
 * @import {Hole} from "./api.js"
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {title: string, href?: string, isMarked?: boolean}} Bar
 * @typedef {{label: Node | string, bars: Bar[], holes: Hole[]}} Lane
 */

const MOST_TICKS = 6;
const STEPS = [
  ...[1, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 30, 91, 182, 365].map((count) => count * DAY),
];

/** An open hole ends now: what is yet to come is not missing. @param {Hole} hole @returns {Span} */
export const spanOfHole = ({ from, to }) => ({
  from: from ? Date.parse(from) : -Infinity,
  to: Math.min(to ? Date.parse(to) : Infinity, Date.now()),
});

/** @template {Span} S @param {S[]} spans @param {Span} shown */
export const within = (spans, shown) =>
  spans.filter((span) => Math.max(span.from, shown.from) <= Math.min(span.to, shown.to));

/** @param {HTMLElement} element @param {Span} span @param {Span} shown */
function placed(element, span, shown) {
  /** @param {number} time */
  const share = (time) => 100 * Math.min(Math.max((time - shown.from) / (shown.to - shown.from || 1), 0), 1);
  element.style.left = `${share(span.from)}%`;
  element.style.width = `${share(span.to) - share(span.from)}%`;
  return element;
}

/** @param {Span} shown @param {string} zone */
function ticks(shown, zone) {
  const least = (shown.to - shown.from) / MOST_TICKS;
  const step = STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
  const [lead, margin] = [ahead(shown.from, zone), least / 4];
  const elements = [];
  for (
    let wall = Math.ceil((shown.from + margin + lead) / step) * step;
    wall - lead < shown.to - margin;
    wall += step
  ) {
    const time = wall - ahead(wall - lead, zone);
    const [date = "", hour = ""] = clock(time, zone).split(" ");
    const day = new Date(date).toLocaleDateString("en-GB", { timeZone: "UTC", day: "numeric", month: "short" });
    const label = step > 30 * DAY ? date : step >= DAY || hour === "00:00:00" ? day : hour.slice(0, 5);
    elements.push(placed(html("span", { class: "tick" }, label), { from: time, to: time }, shown));
  }
  return elements;
}

/** @param {Lane[]} lanes @param {Span} shown @param {string} zone @param {{barName: string, at?: string | null}} legend */
export function timeline(lanes, shown, zone, { barName, at }) {
  /** @param {Hole} hole */
  const shade = (hole) => {
    const title = `No logs from ${hole.from ? local(hole.from, zone) : "the start"} to ${hole.to ? local(hole.to, zone) : "now"}`;
    return within([spanOfHole(hole)], shown).map((span) => placed(html("span", { class: "hole", title }), span, shown));
  };
  /** The table has the same links, so the keyboard skips these. @param {Bar} bar */
  const drawn = ({ title, href, isMarked, ...span }) => {
    const attributes = { class: isMarked ? "bar marked" : "bar", title };
    return placed(href ? html("a", { ...attributes, href, tabindex: "-1" }) : html("span", attributes), span, shown);
  };
  const asked = within(at ? [{ from: Date.parse(at), to: Date.parse(at) }] : [], shown);
  const rows = lanes.flatMap(({ label, bars, holes }) => {
    const marks = asked.map((span) => placed(html("span", { class: "asked" }), span, shown));
    const parts = [...within(bars, shown).map(drawn), ...holes.flatMap(shade), ...marks];
    return [html("div", { class: "lane" }, label), html("div", { class: "track" }, ...parts)];
  });
  /** @param {string} kind @param {string} name */
  const key = (kind, name) => html("span", {}, html("i", { class: kind }), name);
  return html(
    "div",
    {},
    html("div", { class: "timeline" }, ...rows, html("div", { class: "axis" }, ...ticks(shown, zone))),
    html(
      "p",
      { class: "legend" },
      key("bar", barName),
      key("hole", "Hole in the logs"),
      asked.length > 0 && key("asked", "Time asked"),
    ),
  );
}
