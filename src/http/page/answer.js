// An answer: the verdict, then the timeline, then the table.

import { badge, copyButton, counted, downloadButton, failure, html, labelled, warning } from "./dom.js";
import { blocksCard, described, holderLink, tableCard, timelineCard } from "./leases.js";
import { anchor, ask, link } from "./question.js";
import { addressOf, blockOf, csv, namedLease, portsOf, statement } from "./statement.js";
import { addressesIn, otherReadings, spelt } from "./subject.js";
import { DAY, HOUR, local, MINUTE, utc } from "./time.js";
import { cautions, customerOf, grounds, meaning, nextStep } from "./wording.js";

/**
 * @import {Answer, Lease} from "./api.js"
 * @import {View} from "./main.js"
 * @import {Question} from "./question.js"
 * @import {Subject} from "./subject.js"
 */

const MOST_NAMED = 4;
const KIND_NAMES = { ip: "an address", circuit: "a circuit", user: "a user", mac: "a MAC" };

/** How the text was read, and links to the other ways. @param {Question} question @param {Subject[]} others */
function readAs(question, others) {
  const { kind, value } = question.subject;
  const links = others.map((subject) => {
    const name = subject.value === value ? `${KIND_NAMES[subject.kind]} of this name` : subject.value;
    return anchor({ ...question, subject }, `Search for ${name}`);
  });
  return html("p", { class: "muted readings" }, `Read as ${KIND_NAMES[kind]}.`, ...links);
}

/** Circuits such as `0:4:0:64` look like an address or a MAC. @param {Question} question */
const orCircuit = (question) => readAs(question, [{ kind: "circuit", value: question.subject.value }]);

/** @param {Question} question @param {Answer} answer */
function headline(question, answer) {
  const { verdict, leases, candidates = [] } = answer;
  const lease = namedLease(answer);
  const address = `${addressOf(question, answer)}${answer.port_used ? ` port ${answer.port}` : ""}`;
  if (lease) {
    const holder = holderLink(question, lease) ?? "A holder without circuit or MAC";
    return [holder, verdict === "held" ? " held " : " may have held ", address];
  }
  if (answer.reason === "no-port") return [`Only a port can tell who used ${address}`];
  if (verdict === "ambiguous") {
    const who = candidates.length > 1 && candidates.length <= MOST_NAMED ? candidates.join(" or ") : "More than one";
    return [`${who} ${answer.reason === "handover" ? "held" : "may have held"} ${address}`];
  }
  if (verdict) return [verdict === "free" ? "Nobody held " : "It is not known who held ", address];
  const counts = Object.entries({ lease: leases.length, block: answer.blocks?.length ?? 0 });
  const count =
    counts.flatMap(([noun, number]) => (number > 0 ? counted(number, noun) : [])).join(" and ") || "No lease";
  return [`${answer.truncated ? "The latest " : ""}${count} for ${spelt(question.subject)}`];
}

/** Who it was, and the way from the question to them. @param {Question} question @param {Answer} answer */
function explanation(question, answer) {
  const shown = (/** @type {string} */ time) => local(time, question.zone);
  /** @param {{start: string, stop: string | null}} held */
  const during = ({ start, stop }) => `from ${shown(start)} ${stop ? `to ${shown(stop)}` : "on"}`;
  const lease = namedLease(answer);
  const block = blockOf(answer, lease);
  const receiver = block?.inside ? `the inside address ${block.inside}` : "this holder’s session";
  return labelled("grounds", {
    Case: question.case,
    Customer: customerOf(answer),
    User: lease?.circuit && lease.user,
    Node: lease?.node,
    Prefix: lease?.ip.includes("/") && `The address lies in ${lease.ip}, which was leased as a whole.`,
    Port: typeof answer.port === "number" && answer.port_used === false && `Port ${answer.port} was not needed.`,
    [block?.inside ? "Step 1" : "Block"]:
      block && `Ports ${portsOf(block)} of ${block.ip} were given to ${receiver}, ${during(block)}.`,
    "Step 2": block?.inside && lease && `This holder had ${block.inside} ${during(lease)}.`,
    ...grounds(answer, shown),
    ...nextStep(answer),
  });
}

/** A file gets passed on, so it names no more than the statement, unless that is asked for. @param {Question} question @param {Answer} answer */
function actions(question, answer) {
  const { verdict, leases, truncated } = answer;
  const named = verdict ? [namedLease(answer) ?? []].flat() : leases;
  const name = verdict ? `answer-${verdict}` : `leases${truncated ? "-truncated" : ""}`;
  return html(
    "div",
    { class: "actions" },
    verdict && copyButton("Copy statement", () => statement(question, answer)),
    copyButton("Copy link", () => new URL(link(question), location.href).href),
    (verdict || leases.length > 0) &&
      downloadButton("Download CSV", `${name}.csv`, async () => csv(question, answer, named)),
    verdict === "ambiguous" &&
      leases.length > 0 &&
      downloadButton("CSV with candidates", `${name}-candidates.csv`, async () => csv(question, answer, leases)),
  );
}

/** @param {Question} question @param {Answer} answer */
function summary(question, answer) {
  const { kind } = question.subject;
  const isUnknownName = (kind === "circuit" || kind === "user") && answer.leases.length === 0;
  return html(
    "section",
    { class: `card summary ${answer.verdict ?? ""}`, "aria-label": "Answer" },
    html(
      "div",
      {},
      html("h1", { tabindex: "-1" }, answer.verdict && badge(answer.verdict), " ", ...headline(question, answer)),
      html("p", { class: "muted" }, described(answer, question.zone)),
      answer.verdict && answer.verdict !== "held" && html("p", {}, meaning(answer)),
      kind === "mac" && orCircuit(question),
      isUnknownName && readAs(question, otherReadings(question.subject)),
    ),
    actions(question, answer),
    explanation(question, answer),
    ...cautions(answer).map(warning),
  );
}

/**
 * The leases at one time are shown among those of the day before and after, or less where those are too many.
 * @param {Question} question @param {Answer} answer @param {AbortSignal} signal
 */
async function surroundings(question, answer, signal) {
  // Behind a port, they are the inside address's. Otherwise the port played no part.
  const insides = new Set(answer.blocks?.map(({ inside }) => inside));
  const [value] = insides.size > 0 ? insides : [question.subject.value];
  if (!answer.at || answer.truncated || !value || insides.size > 1) return { question, listed: answer };
  const plain = { ...question, subject: { ...question.subject, value, port: undefined, protocol: undefined } };
  const at = Date.parse(answer.at);
  for (const reach of [DAY, HOUR, MINUTE]) {
    const listed = await ask({ ...plain, times: { from: utc(Math.max(at - reach, 0)), to: utc(at + reach) } }, signal);
    if (!listed.truncated) return { question: plain, listed };
  }
  return { question: plain, listed: answer };
}

/** @param {Question} question @param {Answer} answer @param {AbortSignal} signal */
async function cards(question, answer, signal) {
  const { question: about, listed } = await surroundings(question, answer, signal);
  const keyOf = (/** @type {Lease} */ { ip, start, circuit, user, mac }) => [ip, start, circuit, user, mac].join("\n");
  const found = new Set(answer.at ? answer.leases.map(keyOf) : []);
  const isMarked = (/** @type {Lease} */ lease) => found.has(keyOf(lease));
  const rows = answer.verdict ? listed.leases : answer.leases;
  return [
    summary(question, answer),
    answer.blocks && answer.blocks.length > 0 && blocksCard(question, answer.blocks),
    (listed.leases.length > 0 || (listed.from && listed.to)) && timelineCard(about, listed, isMarked),
    rows.length > 0 && tableCard(about, rows, answer.verdict ? isMarked : () => false),
  ].flatMap((card) => card || []);
}

/** @param {Question} typed @param {AbortSignal} signal @returns {Promise<View>} */
export async function answerView(typed, signal) {
  const { kind, value } = typed.subject;
  const answer = await ask(typed, signal).catch((/** @type {Error} */ error) => {
    if (/is not an IPv4 or IPv6 address/.test(error.message)) return error;
    throw error;
  });
  if (answer instanceof Error) return { content: [failure(answer), orCircuit(typed)] };
  // A circuit may have an address in its name. But "No lease" would be taken to be about that address.
  if (kind !== "ip" && answer.leases.length === 0 && addressesIn(value).length > 0) {
    const error = `“${value}” is more than an address and a port, and no ${kind} of that name has a lease then.`;
    return { content: [failure(error), readAs(typed, otherReadings(typed.subject))] };
  }
  // "Now" and "2h ago" become times, so that the link gives the same answer tomorrow.
  const { at, from, to } = answer;
  const ends = Object.entries({ at, from, to }).flatMap(([name, time]) => (time ? [[name, time]] : []));
  const question = { ...typed, times: ends.length > 0 ? Object.fromEntries(ends) : { history: "true" } };
  return { content: await cards(question, answer, signal), link: link(question) };
}
