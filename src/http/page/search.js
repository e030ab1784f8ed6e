// The search form, and the link that stands for its question.

import { answerView, KINDS, link, orCircuit } from "./answer.js";
import { byId, failure, html } from "./dom.js";
import { knownZone, local, offerZones } from "./time.js";

/** @import {Status} from "./api.js" @import {Kind, Question} from "./answer.js" */

const subject = byId("subject", HTMLInputElement);
const time = byId("time", HTMLInputElement);
const until = byId("until", HTMLInputElement);
const zones = byId("zone", HTMLSelectElement);

const TIMES = ["at", "from", "to", "history"];
const EXAMPLES = [
  ["An address or subnet", "198.51.100.44, [2001:db8::1]:443, 198.51.100.0/24"],
  ["A circuit", "CN-123456, exactly as it is logged"],
  ["A MAC", "02:00:0a:04:05:06, 0200.0a04.0506"],
  ["A time", "2026-06-17 08:25 +0200, a mail or web log date, 2h ago"],
];

/** What the form was last filled from. @type {Question | undefined} */
let asked;

/** A near miss counts as an address, so that it gets an error and not an empty answer. @param {string} text @returns {Kind} */
function guessKind(text) {
  if (/^([\da-f]{1,2}[:. -]){5}[\da-f]{1,2}$|^([\da-f]{4}[:.-]?){2}[\da-f]{4}$|^[\da-f]{6}-[\da-f]{6}$/i.test(text)) {
    return "mac";
  }
  const bare = text.replaceAll("[.]", ".").replace(/[[\]()<>]|IPv6:/g, "");
  return /^\d+(\.\d*){2,}([:/]\d*)?$|^[\da-f]*:[\da-f]*:[\da-f:.]*(\/\d+)?$/i.test(bare) ? "ip" : "circuit";
}

/** @param {boolean} isHistory @returns {Record<string, string>} */
function typedTimes(isHistory) {
  const [from, to] = [time.value.trim(), until.value.trim()];
  if (isHistory) return { history: "true" };
  if (to) return { from, to };
  if (/^\d{4}-\d\d-\d\d$/.test(from)) return { from, to: from };
  return from ? { at: from } : {};
}

/** The link for what the form has. @param {boolean} isHistory */
export function typedLink(isHistory) {
  const value = subject.value.trim();
  const kind = value === asked?.value ? asked.kind : guessKind(value);
  return link({ kind, value, times: typedTimes(isHistory), zone: zones.value });
}

/**
 * A damaged link must not turn into a question about now, or about another zone.
 * @param {URLSearchParams} fragment
 */
function checkLink(fragment) {
  const stray = [...fragment].find(([name, value]) =>
    name === "tz" ? knownZone(value) !== value : !["search", ...KINDS, ...TIMES].includes(name),
  );
  if (stray) throw new Error(`The link has “${stray.join("=")}”, which cannot be read. Check the fields, and search.`);
}

/** @param {Question} question */
const answerOrRefusal = (question) =>
  answerView(question).catch((error) => {
    if (question.kind !== "ip" || !/is not an IPv4 or IPv6 address/.test(error.message)) throw error;
    return { content: [failure(error), orCircuit(question)] };
  });

/** @param {URLSearchParams} fragment @param {Status} status */
export async function searchView(fragment, status) {
  const zone = knownZone(fragment.get("tz") || zones.value || status.timezone);
  const kind = KINDS.find((kind) => fragment.has(kind));
  const times = Object.fromEntries([...fragment].filter(([name]) => TIMES.includes(name)));
  asked = kind && { kind, value: fragment.get(kind) ?? "", times, zone };

  const shown = (text = "") => (/^[\d-]{10}T[\d:]{8}Z$/.test(text) && Date.parse(text) ? local(text, zone) : text);
  offerZones(zones, zone);
  zones.value = zone;
  subject.value = asked?.value ?? "";
  time.value = shown(times.at ?? times.from);
  until.value = shown(times.to);
  if (asked) {
    checkLink(fragment);
    return answerOrRefusal(asked);
  }

  subject.focus();
  const examples = EXAMPLES.flatMap(([name, example]) => [html("dt", {}, name), html("dd", {}, example)]);
  return { content: [html("dl", { class: "examples" }, ...examples)] };
}
