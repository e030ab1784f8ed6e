// The answers to a file: verdicts first, with a filter, and the file to take away.

import { request } from "./api.js";
import { badge, card, counted, downloadButton, html, labelled, muted, table, warning } from "./dom.js";
import { paged } from "./paged.js";
import { anchor } from "./question.js";
import { cause, howRead } from "./reading.js";
import { readSubject } from "./subject.js";
import { local } from "./time.js";

/**
 * @import {Preview} from "./api.js"
 * @typedef {Record<string, any>} Row
 * @typedef {{rows: Row[], body: Blob, parameters: Record<string, string>, filter: string}} Answers
 */

const ROWS = 50;
const OUTCOMES = ["held", "unconfirmed", "ambiguous", "free", "no-data", "error"];
/** As in src/lease/resource.rs, so that a row's link asks what the row asked. */
const PROTOCOLS = new Map(Object.entries({ tcp: "tcp", 6: "tcp", udp: "udp", 17: "udp", icmp: "icmp", 1: "icmp" }));
const SEPARATORS = { Comma: ",", Semicolon: ";", Tab: "tab", Bar: "|" };
const SEPARATOR_KEY = "leasedex-separator";

/** @param {Promise<Blob>} content @param {Record<string, string>} parameters @returns {Promise<Answers>} */
export async function answersTo(content, parameters) {
  const body = await content;
  const response = await request("lookup", { ...parameters, format: "json" }, { body });
  return { rows: await response.json(), body, parameters, filter: "" };
}

/** @param {Preview} preview @param {string} zone */
function rowReader({ columns, chosen }, zone) {
  /** @param {Row} row @param {number | null} [number] from 1 @returns {string} */
  const own = (row, number) => (number && row[columns[number - 1] ?? ""]) || "";
  /** @param {Row} row @returns {string} */
  const outcome = (row) => row.verdict ?? "error";
  /** @param {Row} row */
  function holder(row) {
    if (outcome(row) === "error") return cause(row.error ?? "");
    const names = ["customer", "user", "circuit", "node"].flatMap((name) => row[name] ?? []);
    return outcome(row) === "held" ? names.join(", ") || row.candidates : muted(row.candidates);
  }
  /** @param {Row} row */
  function timeLink(row) {
    const [at, subject] = [row.time_utc, readSubject(own(row, chosen.ip_column))];
    if (!at || subject.kind !== "ip") return at && local(at, "UTC");
    const port = Number(subject.port ?? own(row, chosen.port_column));
    subject.port = Number.isInteger(port) && port > 0 && port < 2 ** 16 ? String(port) : undefined;
    subject.protocol = PROTOCOLS.get(own(row, chosen.protocol_column).trim().toLowerCase());
    return anchor({ subject, times: { at }, zone }, local(at, "UTC"));
  }
  /** @param {Row} row */
  const notes = (row) => [
    row.reason,
    row.customer_doubt && `no customer: ${row.customer_doubt}`,
    row.near_handover === true && "near a handover",
    outcome(row) !== "error" && row.error,
  ];
  /** @param {Row} row */
  const cells = (row) => [
    String(row.row_number),
    badge(outcome(row)),
    holder(row),
    notes(row).filter(Boolean).join(", "),
    timeLink(row),
    ...columns.map((_, at) => own(row, at + 1)),
  ];
  return { outcome, cells, names: ["Row", "Verdict", "Holder", "Note", "Time asked", ...columns] };
}

/** The server writes the file, so that the table's own cells come back byte for byte. @param {string} name @param {Answers} answers */
function downloads(name, { rows, body, parameters }) {
  const options = Object.entries(SEPARATORS).map(([text, value]) => new Option(text, value));
  const separator = html("select", { "aria-label": "Separator" }, ...options);
  separator.value = localStorage.getItem(SEPARATOR_KEY) ?? ",";
  separator.addEventListener("change", () => localStorage.setItem(SEPARATOR_KEY, separator.value));
  /** @param {string} label @param {string} format @param {"answers" | "customers"} what */
  const download = (label, format, what = "answers") =>
    downloadButton(label, `${name.replace(/\.\w+$/, "")}-${what}.${format}`, async () => {
      const writing = format === "csv" && { separator: separator.value, bom: "true" };
      const by_customer = String(what === "customers");
      return (await request("lookup", { ...parameters, format, by_customer, ...writing }, { body })).blob();
    });
  return html(
    "div",
    { class: "actions" },
    separator,
    download("Download CSV", "csv"),
    download("Download xlsx", "xlsx"),
    rows.some((row) => row.customer) && download("CSV by customer", "csv", "customers"),
  );
}

/** @param {string} name @param {Preview} preview @param {Answers} answers @param {string} zone */
export function resultsCard(name, preview, answers, zone) {
  const { outcome, cells, names } = rowReader(preview, zone);
  const groups = Map.groupBy(answers.rows, outcome).set("", answers.rows);
  const list = html("div", {});
  const filters = ["", ...OUTCOMES].flatMap((value) => {
    const count = groups.get(value)?.length.toLocaleString("en");
    return count ? html("button", { type: "button", value }, value ? badge(value) : "All", ` ${count}`) : [];
  });
  /** @param {string} filter */
  function show(filter) {
    answers.filter = filter;
    for (const button of filters) button.ariaPressed = String(button.value === filter);
    const options = { name: "Rows", size: ROWS, key: `Rows ${filter}` };
    list.replaceChildren(paged(groups.get(filter) ?? [], options, (page) => table(names, page.map(cells))));
  }
  for (const button of filters) button.addEventListener("click", () => show(button.value));
  show(answers.filter);
  const errors = groups.get("error")?.length;
  return card(
    `${counted(answers.rows.length, "row")} from ${name}`,
    [downloads(name, answers)],
    labelled("grounds", { Case: answers.parameters.case, ...howRead(preview) }),
    errors ? warning(`${counted(errors, "row")} could not be answered. Choose “error” to see why.`) : null,
    html("div", { class: "tally", role: "group", "aria-label": "Filter" }, ...filters),
    list,
  );
}
