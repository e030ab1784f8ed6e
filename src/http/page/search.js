// The search form: from its fields to a question, and back.

import { answerView } from "./answer.js";
import { byId, labelled } from "./dom.js";
import { go, place } from "./place.js";
import { checkLink, link, questionIn } from "./question.js";
import { readSubject, spelt } from "./subject.js";
import { knownZone, offerZones, typable } from "./time.js";

/** @import {Status} from "./api.js" @import {View} from "./main.js" @import {Question} from "./question.js" */

const subject = byId("subject", HTMLInputElement);
const time = byId("time", HTMLInputElement);
const until = byId("until", HTMLInputElement);
const zones = byId("zone", HTMLSelectElement);
const caseInput = byId("case", HTMLInputElement);

const EXAMPLES = {
  "An address or subnet": "198.51.100.44, 198.51.100.44 port 51413, [2001:db8::1]:443, 198.51.100.0/24",
  "A circuit": "CN-123456, exactly as it is logged. On one node: CN-123456 node: olt1",
  "A user": "user: alice, or alice@example.net",
  "A MAC": "02:00:0a:04:05:06, 0200.0a04.0506",
  "A time": "2026-06-17 08:25 +0200, a mail or web log date, 2h ago",
  "A day": "2026-06-17, 17 Jun 2026, yesterday",
  "A whole notice": "Drop or paste a mail, a table or any text on this page",
};

/** What the form was last filled from. @type {Question | undefined} */
let asked;

/** @param {boolean} isHistory @returns {Record<string, string>} */
function typedTimes(isHistory) {
  const [from, to] = [time.value.trim(), until.value.trim()];
  if (isHistory) return { history: "true" };
  if (to) return { from, to };
  return from ? { when: from } : {};
}

/** Time and Until for a link's times. A whole day is its date alone. @param {Question} question */
function fieldsOf({ times, zone }) {
  const shown = (text = "") => (/^[\d-]{10}T[\d:]{8}Z$/.test(text) && Date.parse(text) ? typable(text, zone) : text);
  if (!times.to) return [shown(times.when ?? times.at ?? times.from)];
  const [from, to] = [shown(times.from).replace(" 00:00:00", ""), shown(times.to).replace(" 23:59:59", "")];
  return from === to ? [from] : [from, to];
}

/** @param {URLSearchParams} fragment @param {Status} status @param {AbortSignal} signal @returns {Promise<View>} */
export async function searchView(fragment, status, signal) {
  const zone = knownZone(fragment.get("tz") || zones.value || status.timezone);
  asked = questionIn(fragment, zone);
  offerZones(zones, zone);
  zones.value = zone;
  subject.value = asked ? spelt(asked.subject) : "";
  [time.value = "", until.value = ""] = place().typed ?? (asked ? fieldsOf(asked) : []);
  caseInput.value = place().case ?? "";
  if (asked) {
    checkLink(fragment);
    return answerView({ ...asked, case: place().case }, signal);
  }
  subject.focus();
  return { content: [labelled("examples", EXAMPLES)] };
}

byId("search", HTMLFormElement).addEventListener("submit", (event) => {
  const unchanged = asked && spelt(asked.subject) === subject.value ? asked.subject : undefined;
  const times = typedTimes(event.submitter?.id === "history");
  const question = { subject: unchanged ?? readSubject(subject.value), times, zone: zones.value };
  go(link(question), { case: caseInput.value.trim(), typed: [time.value, until.value] });
});
