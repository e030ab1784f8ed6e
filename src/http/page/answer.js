// An answer: the verdict, then the timeline, then the table.

import { get, request } from "./api.js";
import { badge, button, byId, card, copyButton, counted, downloadButton, html, table, warning } from "./dom.js";
import { clock, DAY, local, MINUTE, utc } from "./time.js";
import { timeline } from "./timeline.js";
import { grounds, meaning } from "./wording.js";

/**
 * @import {Answer, Lease} from "./api.js"
 * @import {Lane, Span} from "./timeline.js"
 * @typedef {"ip" | "circuit" | "mac"} Kind
 * @typedef {{kind: Kind, value: string, times: Record<string, string>, zone: string}} Question
 */

/** @type {Kind[]} */
export const KINDS = ["ip", "circuit", "mac"];
const MOST_LANES = 24;
const ROWS_AT_ONCE = 100;
const NEAR_HANDOVER =
  "This address changed hands close to that time. Check the clock and zone of whoever gave the time.";

/** It has neither the token nor the case, and a browser sends no fragment to a server. @param {Question} question */
export const link = ({ kind, value, times, zone }) =>
  `#${new URLSearchParams({ [kind]: value, ...times, tz: zone })}`.replaceAll("%3A", ":").replaceAll("%2F", "/");

/** A browser would resolve a value of dots as a folder. The server drops the space. @param {Question} question */
const pathOf = ({ kind, value }) => `${kind}/${encodeURIComponent(value.replace(/^\.+$/, "$& "))}`;

/** @param {Question} question */
const parametersOf = ({ times, zone }) => ({ ...times, tz: zone, case: byId("case", HTMLInputElement).value });

/** @param {Question} question @returns {Promise<Answer>} */
const ask = (question) => get(pathOf(question), parametersOf(question));

/** @param {Question} question @param {Kind} kind @param {string | null} value */
const valueLink = (question, kind, value) =>
  value === null ? "–" : html("a", { href: link({ ...question, kind, value }) }, value);

/** Circuits such as `0:4:0:64` look like an address or a MAC. @param {Question} question */
export const orCircuit = (question) =>
  html(
    "p",
    { class: "muted" },
    `Read as ${question.kind === "mac" ? "a MAC" : "an address"}. `,
    html("a", { href: link({ ...question, kind: "circuit" }) }, "Search for a circuit of this name"),
  );

/** @param {Question} question @param {Lease} lease */
const holderLink = (question, { circuit, mac }) => valueLink(question, circuit ? "circuit" : "mac", circuit ?? mac);

/** @param {Question} question @param {Lease} lease @param {string} at */
const verdictLink = (question, lease, at) => link({ ...question, kind: "ip", value: lease.ip, times: { at } });

/** @param {Lease} lease @returns {Span} */
const spanOfLease = (lease) => ({ from: Date.parse(lease.start), to: Date.parse(lease.stop) });

/** The one lease that the verdict names, if it names one. @param {Answer} answer */
const namedLease = ({ verdict, leases }) =>
  verdict === "held" || verdict === "unconfirmed" ? leases.at(-1) : undefined;

/** @param {Answer} answer */
const cautions = (answer) =>
  [answer.near_handover && answer.verdict !== "ambiguous" && NEAR_HANDOVER, answer.warning].flatMap(
    (text) => text || [],
  );

/** For a ticket or a reply: this lease alone, and no other subscriber. @param {Question} question @param {Answer} answer */
function statement(question, answer) {
  const lease = namedLease(answer);
  const fields = {
    Case: parametersOf(question).case,
    Address: lease?.ip ?? question.value,
    "Time (UTC)": answer.at,
    Verdict: `${answer.verdict}. ${meaning(answer)}`,
    Circuit: lease?.circuit,
    MAC: lease?.mac,
    "Service type": lease?.service_type,
    "Access type": lease?.access_type,
    "Lease start (UTC)": lease?.start,
    "Lease stop (UTC)": lease?.stop,
    "Last log line (UTC)": lease && (lease.last_seen ?? "none, as the lease came from another system"),
    ...grounds(answer, String),
    Warning: cautions(answer).join(" "),
  };
  return Object.entries(fields)
    .flatMap(([name, value]) => (value ? `${name}: ${value}\n` : []))
    .join("");
}

/** @param {Question} question @param {Answer} answer */
function headline(question, answer) {
  const lease = namedLease(answer);
  const address = answer.leases[0]?.ip ?? question.value;
  if (lease) {
    const holder = (lease.circuit ?? lease.mac) ? holderLink(question, lease) : "A holder without circuit or MAC";
    return [holder, answer.verdict === "held" ? " held " : " may have held ", address];
  }
  if (answer.verdict === "ambiguous") {
    const verb = answer.reason === "contested" ? "may have held" : "held";
    return [`${answer.candidates?.join(" or ")} ${verb} ${address}`];
  }
  if (answer.verdict) return [answer.verdict === "free" ? "Nobody held " : "It is not known who held ", address];
  const count = answer.leases.length > 0 ? counted(answer.leases.length, "lease") : "No lease";
  return [`${answer.truncated ? "The latest " : ""}${count} for ${question.value}`];
}

/** @param {Answer} answer @param {string} zone */
function described({ at, from, to }, zone) {
  if (at) return `At ${local(at, zone)}${zone === "UTC" ? "" : `, which is ${local(at, "UTC")}`}`;
  if (from) return `From ${local(from, zone)} ${to ? `to ${local(to, zone)}` : "on"}`;
  return to ? `Up to ${local(to, zone)}` : "At any time";
}

/** @param {Answer} answer @param {string} zone */
function explanation(answer, zone) {
  const parts = Object.entries({ ...grounds(answer, (time) => local(time, zone)), Next: answer.advice });
  const drawn = parts.flatMap(([name, text]) => (text ? [html("dt", {}, name), html("dd", {}, text)] : []));
  return drawn.length > 0 && html("dl", { class: "grounds" }, ...drawn);
}

/** @param {Question} question @param {Answer} answer */
function summary(question, answer) {
  const incomplete = `The logs do not cover ${answer.at ? "" : "all of "}that time, so this may be incomplete.`;
  const warnings = [
    ...cautions(answer),
    ...(answer.truncated ? ["There are more leases than one answer may have. Ask about less."] : []),
    ...(answer.may_be_incomplete ? [incomplete] : []),
  ];
  const isUnknownCircuit = question.kind === "circuit" && answer.leases.length === 0;
  return html(
    "section",
    { class: `card summary ${answer.verdict ?? ""}`, "aria-label": "Answer" },
    html(
      "div",
      {},
      html("h1", {}, answer.verdict && badge(answer.verdict), " ", ...headline(question, answer)),
      html("p", { class: "muted" }, described(answer, question.zone)),
      answer.verdict && answer.verdict !== "held" && html("p", {}, meaning(answer)),
      question.kind === "mac" && orCircuit(question),
      isUnknownCircuit && html("p", { class: "muted" }, "Read as a circuit, exactly as typed."),
    ),
    html(
      "div",
      { class: "actions" },
      answer.verdict && copyButton("Copy statement", () => statement(question, answer)),
      copyButton("Copy link", () => new URL(link(question), location.href).href),
    ),
    explanation(answer, question.zone),
    ...warnings.map(warning),
  );
}

/** The span that was asked about, or where it is open, that of the leases. @param {Answer} listed @returns {Span} */
function extent({ from, to, leases }) {
  const spans = leases.map(spanOfLease);
  const first = Math.min(...spans.map((span) => span.from));
  // A lease can run for over a century.
  const last = Math.max(...spans.map((span) => Math.min(span.to, Math.max(span.from, Date.now()) + DAY)));
  const margin = Math.max((last - first) / 50, MINUTE);
  return { from: from ? Date.parse(from) : first - margin, to: to ? Date.parse(to) : last + margin };
}

/** @param {Question} question @param {Answer} listed @param {(lease: Lease) => boolean} isMarked */
function timelineCard(question, listed, isMarked) {
  const { holes } = listed;
  const isOneAddress = question.kind === "ip" && !question.value.includes("/");
  const shown = extent(listed);
  /** @type {Map<string, Lane>} */
  const lanes = new Map();
  for (const lease of listed.leases) {
    const name = isOneAddress ? (lease.circuit ?? lease.mac ?? "–") : lease.ip;
    const label = isOneAddress ? holderLink(question, lease) : valueLink(question, "ip", lease.ip);
    const lane = lanes.get(name) ?? { label, bars: [], holes };
    const span = spanOfLease(lease);
    const middle = (Math.max(span.from, shown.from) + Math.min(span.to, shown.to)) / 2;
    const title = `${name}, ${local(lease.start, question.zone)} to ${local(lease.stop, question.zone)}`;
    lane.bars.push({ ...span, title, href: verdictLink(question, lease, utc(middle)), isMarked: isMarked(lease) });
    lanes.set(name, lane);
  }
  const marks = (/** @type {Lane} */ lane) => Number(lane.bars.some((bar) => bar.isMarked));
  const chosen = [...lanes.values()].sort((one, other) => marks(one) - marks(other)).slice(-MOST_LANES);
  const names = [...lanes.keys()];
  if (!isOneAddress) names.sort(new Intl.Collator("en", { numeric: true }).compare);
  const drawn = names.flatMap((name) => chosen.filter((lane) => lane === lanes.get(name)));
  if (drawn.length === 0) drawn.push({ label: "No lease", bars: [], holes });
  const cut = lanes.size > drawn.length && `${drawn.length} of ${lanes.size} are drawn. The table has all`;
  return card(
    "Timeline",
    [html("span", { class: "muted" }, cut || described(listed, question.zone))],
    timeline(drawn, shown, question.zone, { barName: "Lease", at: question.times.at }),
  );
}

/** @param {Question} question @param {Answer} answer @param {Lease[]} leases @param {(lease: Lease) => boolean} isMarked */
function tableCard(question, answer, leases, isMarked) {
  const { zone } = question;
  /** @param {Lease} lease @param {string | null} at */
  const timeLink = (lease, at) =>
    at
      ? html("a", { href: verdictLink(question, lease, at), title: local(at, zone) }, clock(Date.parse(at), zone))
      : "–";
  /** @param {Lease} lease */
  const cells = (lease) => [
    html(isMarked(lease) ? "mark" : "span", {}, valueLink(question, "ip", lease.ip)),
    valueLink(question, "circuit", lease.circuit),
    ...[lease.start, lease.stop, lease.last_seen].map((at) => timeLink(lease, at)),
    lease.service_type ?? "–",
    lease.access_type ?? "–",
    valueLink(question, "mac", lease.mac),
  ];
  const rows = html("div", {});
  /** @param {number} count */
  const show = (count) => {
    const names = ["Address", "Circuit", "Start", "Stop", "Last line", "Service", "Access", "MAC"];
    const more = button(`Show more of the ${counted(leases.length, "lease")}`, async () => void show(count * 4));
    rows.replaceChildren(table(names, leases.slice(0, count).map(cells)), leases.length > count ? more : "");
  };
  show(ROWS_AT_ONCE);
  // A file gets passed on, so it has the answer alone, and not the subscribers before and after.
  const csv = async () => (await request(pathOf(question), { ...parametersOf(question), format: "csv" })).blob();
  const marked = leases.filter(isMarked).length;
  const note = marked > 0 && marked < leases.length ? ". The CSV has only what is marked" : "";
  const beside = [
    html("span", { class: "muted" }, `Times in ${zone}${note}`),
    answer.leases.length > 0 && downloadButton("leases.csv", csv),
  ];
  return card("Leases", beside, rows);
}

/** @param {Question} typed */
export async function answerView(typed) {
  const answer = await ask(typed);
  // "Now" and "2h ago" become times, so that the link gives the same answer tomorrow.
  const { at, from, to } = answer;
  const ends = Object.entries({ at, from, to }).flatMap(([name, time]) => (time ? [[name, time]] : []));
  const question = { ...typed, times: ends.length > 0 ? Object.fromEntries(ends) : { history: "true" } };

  // The leases at one time are drawn among those of the day before and the day after.
  const around = (/** @type {number} */ days) => utc(Math.max(Date.parse(at ?? "") + days * DAY, 0));
  const wider = at ? { ...question, times: { from: around(-1), to: around(1) } } : question;
  const context = at ? await ask(wider) : answer;
  const drawn = context.truncated ? { ...context, leases: answer.leases } : context;
  const keyOf = (/** @type {Lease} */ lease) => `${lease.ip} ${lease.start} ${lease.circuit}`;
  const found = new Set(at ? answer.leases.map(keyOf) : []);
  const isMarked = (/** @type {Lease} */ lease) => found.has(keyOf(lease));

  const content = [summary(question, answer)];
  if (drawn.leases.length > 0 || (drawn.from && drawn.to)) content.push(timelineCard(question, drawn, isMarked));
  if (answer.verdict && context.leases.length > 0) {
    content.push(tableCard(question, answer, context.leases, isMarked));
  } else if (answer.leases.length > 0) {
    content.push(tableCard(question, answer, answer.leases, () => false));
  }
  return { content, link: link(question) };
}
