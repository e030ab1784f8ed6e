// How the server reads a file, and the choices that a person has about it.

import { byId, failure, html, labelled, muted, sentence, table } from "./dom.js";
import { spelt } from "./subject.js";
import { local } from "./time.js";

/** @import {Found, Preview, Sample} from "./api.js" @import {Child} from "./dom.js" @import {Question} from "./question.js" */

const form = byId("bulk", HTMLFormElement);
const columnChoices = byId("columns", HTMLElement);
const NEEDED = ["ip_column", "time_column"];

/** The address and the time that a person picked from a text, by their places in it. @type {WeakMap<Found, Record<string, number>>} */
const picks = new WeakMap();

/** @param {Preview} preview @param {string} name @returns {{offered: string[][], chosen: string}} */
function choiceOf({ kind, sheets, sheet, columns, chosen }, name) {
  const numbered = (/** @type {string[]} */ names) => names.map((name, at) => [`${at + 1}: ${name}`, String(at + 1)]);
  if (name === "sheet") {
    return { offered: sheets.length > 1 ? numbered(sheets) : [], chosen: String(sheet) };
  }
  if (kind === "notices" || columns.length === 0) return { offered: [], chosen: "" };
  const none = NEEDED.includes(name) ? [] : [["None", "none"]];
  return { offered: [...none, ...numbered(columns)], chosen: String(chosen[name] ?? "none") };
}

/** Fills the form's lists, and marks those that wait for a person. @param {Preview | undefined} preview */
export function offerChoices(preview) {
  for (const select of form.querySelectorAll("select")) {
    const isNeeded = Boolean(preview?.needs.includes(select.name || select.id.replace("-", "_")));
    select.ariaInvalid = String(isNeeded);
    if (!columnChoices.contains(select)) continue;
    const { offered, chosen } = preview ? choiceOf(preview, select.name) : { offered: [], chosen: "" };
    const isOpen = offered.length > 0 && (isNeeded || !offered.some(([, value]) => value === chosen));
    const options = [...(isOpen ? [["Choose…", ""]] : []), ...offered];
    select.replaceChildren(...options.map(([text, value]) => new Option(text, value)));
    select.value = isOpen ? "" : chosen;
  }
}

/** Where a time without an offset of its own gets its zone. @param {Preview} preview */
function zoneOf({ columns, chosen, header_zone, input_zone }) {
  const sources = [
    chosen.zone_column && `the column “${columns[chosen.zone_column - 1]}”`,
    header_zone ? `${header_zone}, as the header says` : input_zone,
  ].filter(Boolean);
  const rest = sources.length > 0 ? `else ${sources.join(", else ")}` : "and one without is refused";
  return `Each time’s own offset, ${rest}.`;
}

/** @param {Preview} preview */
export const howRead = (preview) => ({
  Sheet: preview.sheets.length > 1 && preview.sheets[(preview.sheet ?? 0) - 1],
  Columns: preview.described && sentence(preview.described),
  Zone: preview.described && zoneOf(preview),
});

/** @param {string} text */
export const cause = (text) => html("span", { class: "cause" }, sentence(text));

/** @param {{ip: string, port: number | null, protocol?: string | null}} found @returns {Question["subject"]} */
const subjectOf = ({ ip, port, protocol }) => ({
  kind: "ip",
  value: ip,
  port: port?.toString(),
  protocol: protocol ?? undefined,
});

/** @param {Preview} preview */
function samples({ problem, columns, rows }) {
  /** @param {Sample} row */
  function understood({ ip, time_utc, error, ...row }) {
    if (error) return cause(error);
    return ip && time_utc && html("strong", {}, `${spelt(subjectOf({ ip, ...row }))} at ${local(time_utc, "UTC")}`);
  }
  /** @type {(read: Child, all: Child[]) => Child[]} */
  const withReading = (read, [number, ...cells]) => (problem ? [number, ...cells] : [number, read, ...cells]);
  const names = ["Row", ...(problem ? [] : ["Read as"]), ...columns.map((name, at) => `${at + 1}: ${name}`)];
  const cells = rows.map((row) => withReading(understood(row), [String(row.row_number), ...row.cells]));
  return rows.length > 0 && table(names, cells);
}

/** Only where there is no choice is one picked beforehand. @param {Found} found @param {string} name @param {{text: string, context: string, error?: string | null}[]} items */
function offer(found, name, items) {
  const picked = picks.get(found) ?? {};
  picks.set(found, picked);
  if (items.length === 1 && !items[0]?.error) picked[name] = 0;
  const options = items.map(({ text, context, error }, at) => {
    const radio = html("input", { type: "radio", form: form.id, name, required: "" });
    [radio.checked, radio.disabled] = [picked[name] === at, Boolean(error)];
    radio.addEventListener("change", () => Object.assign(picked, { [name]: at }));
    const about = html("span", {}, html("strong", {}, text), error && cause(error), muted(context));
    return html("label", { class: "inline" }, radio, about);
  });
  const none = items.length === 0 && muted("None was found. Use Search, and type it.");
  return html("fieldset", {}, html("legend", {}, name), ...options, none);
}

/** @param {Found} found */
function offers(found) {
  const addresses = found.addresses.map((address) => ({ ...address, text: spelt(subjectOf(address)) }));
  const times = found.times.map((time) => ({
    ...time,
    text: time.time_utc ? `${time.text}, which is ${local(time.time_utc, "UTC")}` : time.text,
  }));
  return [
    html("p", {}, "This is free text. Pick the address that is reported, and the time of the incident."),
    html("div", { class: "offers" }, offer(found, "Address", addresses), offer(found, "Time", times)),
    html("div", { class: "actions" }, html("button", { form: form.id, class: "primary" }, "Confirm and search")),
  ];
}

/** @param {Found} found @returns {Omit<Question, "zone"> | undefined} */
export function confirmed(found) {
  const { Address = -1, Time = -1 } = picks.get(found) ?? {};
  const [address, at] = [found.addresses[Address], found.times[Time]?.time_utc];
  return address && at ? { subject: subjectOf(address), times: { at } } : undefined;
}

/** @param {Preview} preview @returns {Child[]} */
export function reading(preview) {
  if (preview.found) return offers(preview.found);
  return [preview.problem && failure(preview.problem), labelled("grounds", howRead(preview)), samples(preview)];
}
