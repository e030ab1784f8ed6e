// A question: its link, and asking it.

import { get } from "./api.js";
import { html } from "./dom.js";
import { knownZone } from "./time.js";

/**
 * @import {Answer} from "./api.js"
 * @import {Kind, Subject} from "./subject.js"
 * @typedef {{subject: Subject, times: Record<string, string>, zone: string, case?: string}} Question
 */

/** @type {Kind[]} */
const KINDS = ["ip", "circuit", "user", "mac"];
const TIMES = ["when", "at", "from", "to", "history"];
const NARROWING = ["port", "protocol", "node"];

/** @param {Question} question @returns {Record<string, string>} */
function parametersOf({ subject: { port, protocol, node }, times, zone }) {
  const given = Object.entries({ port, protocol, node }).filter(([, value]) => value);
  return { ...Object.fromEntries(given), ...times, tz: zone };
}

/** It has neither the token nor the case, and a browser sends no fragment to a server. @param {Question} question */
export function link(question) {
  const parts = new URLSearchParams({ [question.subject.kind]: question.subject.value, ...parametersOf(question) });
  return `#${parts}`.replaceAll("%3A", ":").replaceAll("%2F", "/");
}

/** @param {Question} question @param {string} text @param {Record<string, string>} [attributes] */
export const anchor = (question, text, attributes) => html("a", { href: link(question), ...attributes }, text);

/** @param {URLSearchParams} fragment @param {string} zone @returns {Question | undefined} */
export function questionIn(fragment, zone) {
  /** @param {string[]} names */
  const among = (names) => Object.fromEntries([...fragment].filter(([name]) => names.includes(name)));
  const kind = KINDS.find((kind) => fragment.has(kind));
  return kind && { subject: { kind, value: fragment.get(kind) ?? "", ...among(NARROWING) }, times: among(TIMES), zone };
}

/** A damaged link must not turn into a question about now, or about another zone. @param {URLSearchParams} fragment */
export function checkLink(fragment) {
  const stray = [...fragment].find(([name, value]) =>
    name === "tz" ? knownZone(value) !== value : !["search", ...KINDS, ...TIMES, ...NARROWING].includes(name),
  );
  if (stray) throw new Error(`The link has “${stray.join("=")}”, which cannot be read. Check the fields, and search.`);
}

/** @param {Question} question @param {AbortSignal} signal @returns {Promise<Answer>} */
export async function ask(question, signal) {
  const { kind, value } = question.subject;
  // A browser would resolve a value of dots as a folder. The server drops the space.
  const path = `${kind}/${encodeURIComponent(value.replace(/^\.+$/, "$& "))}`;
  /** @type {Answer} */
  const answer = await get(path, { ...parametersOf(question), case: question.case ?? "" }, signal);
  // The stop of an open lease or block only stands for "never", and must not be shown as a date.
  for (const held of [...answer.leases, ...(answer.blocks ?? [])]) if (held.open) held.stop = null;
  return answer;
}
