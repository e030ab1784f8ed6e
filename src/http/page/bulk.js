// Bulk lookup: the server reads the file, and this shows the first rows of its answer.

import { request } from "./api.js";
import { badge, byId, card, counted, downloadButton, html, table, warning } from "./dom.js";

const SHOWN_ROWS = 200;
/** The columns that the server adds start with this one. */
const FIRST_ADDED = "time_utc";
const SHOWN_ADDED = [
  FIRST_ADDED,
  "verdict",
  "circuit",
  "near_handover",
  "candidates",
  "reason",
  "error",
  "basis",
  "advice",
];

/** The first rows of CSV as the server writes it. @param {string} csv @param {number} most */
function firstRows(csv, most) {
  const rows = [];
  let cells = [];
  for (const [, quoted, plain = "", end] of csv.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))(,|\n)/gy)) {
    cells.push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === ",") continue;
    if (rows.push(cells) === most) break;
    cells = [];
  }
  return rows;
}

/** @param {string} csv */
function preview(csv) {
  const [names = [], ...rows] = firstRows(csv, 1 + SHOWN_ROWS);
  const added = names.lastIndexOf(FIRST_ADDED);
  /** @template T @param {T[]} cells */
  const shown = (cells) => cells.filter((_, column) => column < added || SHOWN_ADDED.includes(names[column] ?? ""));
  /** @param {string} cell @param {number} column */
  const drawn = (cell, column) => {
    if (cell && column === names.lastIndexOf("verdict")) return badge(cell);
    return cell && column === names.lastIndexOf("error") ? html("span", { class: "cause" }, cell) : cell;
  };
  return table(
    shown(names),
    rows.map((cells) => shown(cells.map(drawn))),
  );
}

/** @param {File} file */
export async function bulkView(file) {
  const fields = [...new FormData(byId("bulk", HTMLFormElement))].map(([name, value]) => [name, String(value)]);
  const response = await request("lookup", Object.fromEntries(fields), file);
  /** @type {Record<string, number>} */
  const counts = JSON.parse(response.headers.get("Leasedex-Summary") ?? "{}");
  const { rows = 0, errors = 0 } = counts;
  const csv = await response.blob();
  /** @param {string} verdict */
  const tally = (verdict) =>
    html("span", {}, badge(verdict), ` ${counts[verdict.replace("-", "_")]?.toLocaleString("en")}`);
  const download = downloadButton(`${file.name.replace(/\.\w+$/, "")}-answers.csv`, async () => csv);
  const answers = card(
    `${counted(rows, "row")} from ${file.name}`,
    [rows > SHOWN_ROWS && html("span", { class: "muted" }, `The first ${SHOWN_ROWS} are shown`), download],
    html("p", { class: "tally" }, ...["held", "unconfirmed", "ambiguous", "free", "no-data"].map(tally)),
    errors > 0 && warning(`${counted(errors, "row")} could not be answered. The error column says why.`),
    preview(await csv.text()),
  );
  return { content: [answers] };
}
