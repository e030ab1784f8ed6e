// Bulk lookup. A file is first shown as the server reads it, and nothing is asked until a person says so.

import { request } from "./api.js";
import { byId, card, muted } from "./dom.js";
import { go } from "./place.js";
import { link } from "./question.js";
import { confirmed, offerChoices, reading } from "./reading.js";
import { answersTo, resultsCard } from "./results.js";
import { token } from "./session.js";
import { knownZone, offerZones } from "./time.js";

/**
 * @import {Preview, Status} from "./api.js" @import {View} from "./main.js" @import {Answers} from "./results.js"
 * @typedef {object} Upload
 * @property {string} name
 * @property {Promise<Blob>} content a copy, so that what is asked about is what was shown
 * @property {Record<string, string>} choices the sheet and the columns that a person chose
 * @property {boolean} [isUsed] whether the form's case and zone have served for it
 * @property {string} [case] that of the answers
 * @property {Preview} [preview]
 * @property {Promise<Answers>} [answers]
 */

/** As in src/http/limits.rs. A browser cannot read a refusal that comes while it is still sending. */
const MOST_MIB = 16;

const form = byId("bulk", HTMLFormElement);
const fileInput = byId("file", HTMLInputElement);
const pasted = byId("pasted", HTMLTextAreaElement);
const zones = byId("input-zone", HTMLSelectElement);
const order = byId("date-order", HTMLSelectElement);
const caseInput = byId("bulk-case", HTMLInputElement);
const submit = byId("look-up", HTMLButtonElement);

/** @type {Upload | undefined} */
let upload;
let serverZone = "UTC";

export function forgetUpload() {
  upload = undefined;
  offerChoices(undefined);
}

/** @param {File[]} files */
async function contentOf([file, ...more]) {
  if (!file || more.length > 0) throw new Error("Drop one file at a time, or put them in one zip.");
  if (file.size > MOST_MIB << 20)
    throw new Error(`The file ${file.name} is over ${MOST_MIB} MiB. Split it, or zip it.`);
  const bytes = await file
    .arrayBuffer()
    .catch(() => Promise.reject(new Error(`The file ${file.name} cannot be read.`)));
  return new Blob([bytes]);
}

/** @param {File[]} files @param {number} [scroll] where the page is to stay */
function take(files, scroll) {
  // Those were the last notice's.
  if (upload?.isUsed) for (const field of [zones, order, caseInput]) field.value = "";
  forgetUpload();
  if (files.length > 0) upload = { name: files[0]?.name ?? "", content: contentOf(files), choices: {} };
  // The view shows the error.
  upload?.content.catch(() => {});
  go("#bulk", { scroll });
}

/** @param {FileList} files */
function takeFiles(files) {
  const listed = [...files];
  pasted.value = "";
  fileInput.files = files;
  take(listed);
}

/** @param {number} [scroll] */
function takeText(scroll) {
  fileInput.value = "";
  take(pasted.value.trim() ? [new File([pasted.value], "pasted text")] : [], scroll);
}

/** @param {Upload} upload */
const parametersOf = ({ choices }) => ({ ...choices, input_zone: zones.value, date_order: order.value });

/** @param {URLSearchParams} _ @param {Status} status @param {AbortSignal} signal @returns {Promise<View>} */
export async function bulkView(_, status, signal) {
  serverZone = knownZone(status.timezone);
  offerZones(zones, serverZone);
  const shown = upload;
  submit.ariaDisabled = String(!shown?.preview);
  if (!shown) return { content: [] };
  if (!shown.preview) {
    const response = await request("lookup/preview", parametersOf(shown), { body: await shown.content, signal });
    /** @type {Preview} */
    const preview = await response.json();
    signal.throwIfAborted();
    shown.preview = preview;
    offerChoices(preview);
  }
  const { name, preview, answers } = shown;
  submit.ariaDisabled = String(Boolean(preview.problem && !preview.found));
  if (answers) return { content: [resultsCard(name, preview, await answers, serverZone)], case: shown.case };
  const hint = muted(preview.problem && !preview.found ? "" : "Nothing has been asked yet. Check this, then Look up");
  return { content: [card(`How ${name} is read`, [hint], ...reading(preview))] };
}

form.addEventListener("submit", () => {
  const [preview, reference] = [upload?.preview, caseInput.value.trim()];
  if (!upload || !preview || submit.ariaDisabled === "true") return;
  upload.isUsed = true;
  if (preview.found) {
    const chosen = confirmed(preview.found);
    if (chosen) go(link({ ...chosen, zone: zones.value || serverZone }), { case: reference });
  } else {
    upload.case = reference;
    upload.answers = answersTo(upload.content, { ...parametersOf(upload), case: reference });
    go("#bulk");
  }
});

form.addEventListener("change", ({ target }) => {
  if (target === fileInput && fileInput.files) takeFiles(fileInput.files);
  if (!upload || !(target instanceof HTMLSelectElement)) return;
  // Another sheet has other columns.
  const kept = target.name === "sheet" ? {} : upload.choices;
  const choices = target.name ? { ...kept, [target.name]: target.value } : kept;
  upload = { ...upload, choices, preview: undefined, answers: undefined };
  go("#bulk", { scroll: scrollY });
});
pasted.addEventListener("input", () => takeText(scrollY));

// A notice may be dropped or pasted anywhere, on any view.
addEventListener("dragover", (event) => {
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  if (token()) takeFiles(event.dataTransfer.files);
});
addEventListener("paste", (event) => {
  const { target, clipboardData } = event;
  if (!token() || !clipboardData) return;
  // Cells that are copied from a spreadsheet come as text and as a picture.
  const text = clipboardData.getData("text/plain");
  if (!text.trim() && clipboardData.files.length > 0) return takeFiles(clipboardData.files);
  // The search box has the focus when the page opens, and cannot hold several lines.
  const isNotice = target === byId("subject", HTMLInputElement) && text.trim().includes("\n");
  const isField = target instanceof HTMLInputElement && target !== fileInput;
  if (!text.trim() || target === pasted || (isField && !isNotice)) return;
  event.preventDefault();
  pasted.value = text;
  takeText();
});
