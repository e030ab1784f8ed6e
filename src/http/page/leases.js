// The leases of an answer, as a timeline and as a table.

import { card, html, muted, table } from "./dom.js";
import { paged } from "./paged.js";
import { anchor, link } from "./question.js";
import { NOT_ENDED, portsOf } from "./statement.js";
import { addressOrder } from "./subject.js";
import { clock, DAY, local, MINUTE, utc } from "./time.js";
import { timeline } from "./timeline.js";

/**
 * @import {Answer, Block, Lease} from "./api.js"
 * @import {Child} from "./dom.js"
 * @import {Question} from "./question.js"
 * @import {Kind} from "./subject.js"
 * @import {Lane, Span} from "./timeline.js"
 * @typedef {(lease: Lease) => boolean} IsMarked
 */

const LANES = 16;
const ROWS = 50;
/** The answering lease, and five on each side. */
const ROWS_AROUND = 11;

/** @param {Lease} lease @returns {Span} */
const spanOf = ({ start, stop }) => ({ from: Date.parse(start), to: stop ? Date.parse(stop) : Infinity });

/** @param {Question} question */
const isOneAddress = ({ subject }) => subject.kind === "ip" && !subject.value.includes("/");

/** @param {Answer} answer @param {string} zone */
export function described({ at, from, to }, zone) {
  if (at) return `At ${local(at, zone)}${zone === "UTC" ? "" : `, which is ${local(at, "UTC")}`}`;
  if (from) return `From ${local(from, zone)} ${to ? `to ${local(to, zone)}` : "on"}`;
  return to ? `Up to ${local(to, zone)}` : "At any time";
}

/** It keeps the question's times, unless they are a second outside the lease. @param {Question} question @param {Lease} lease @param {Kind} kind */
function valueLink(question, lease, kind) {
  const [value, { at }, { start, stop }] = [lease[kind], question.times, lease];
  if (!value) return null;
  const isOutside = at && (at < start || at > (stop ?? at));
  const subject = { kind, value, node: (kind === "circuit" && lease.node) || undefined };
  const times = isOutside ? { from: start, ...(stop && { to: stop }) } : question.times;
  return anchor({ ...question, subject, times }, value);
}

/** @param {Question} question @param {Lease} lease */
export const holderLink = (question, lease) =>
  valueLink(question, lease, "circuit") ??
  valueLink(question, lease, "user") ??
  lease.client_id ??
  valueLink(question, lease, "mac");

/** A prefix is asked about by an address in it. @param {Question} question @param {Lease} lease @param {string} at @returns {Question} */
function aboutSecond(question, { ip }, at) {
  const [first = "", bits] = ip.split("/");
  const value = bits && isOneAddress(question) ? question.subject.value : first;
  return { ...question, subject: { kind: "ip", value }, times: { at } };
}

/** A subnet's go by address. The others stay in order of start. @param {Question} question @param {Lease[]} leases */
function ordered(question, leases) {
  if (question.subject.kind !== "ip" || isOneAddress(question)) return leases;
  const keyed = leases.map((lease) => ({ lease, key: addressOrder(lease.ip) }));
  return keyed
    .sort((one, other) => Number(one.key > other.key) - Number(one.key < other.key))
    .map(({ lease }) => lease);
}

/** The lease to show first: the answering one, or else the last before the time. @param {Question} question @param {Lease[]} leases @param {IsMarked} isMarked */
function focusOf(question, leases, isMarked) {
  const { at } = question.times;
  return leases.find(isMarked) ?? (at && isOneAddress(question) ? leases.findLast(({ start }) => start <= at) : null);
}

/** The span that was asked about, or where it is open, that of the leases. @param {Answer} listed @returns {Span} */
function extent({ from, to, leases }) {
  const spans = leases.map(spanOf);
  const first = Math.min(...spans.map((span) => span.from));
  // A lease can run for over a century.
  const last = Math.max(...spans.map((span) => Math.min(span.to, Math.max(span.from, Date.now()) + DAY)));
  const margin = Math.max((last - first) / 50, MINUTE);
  return { from: from ? Date.parse(from) : first - margin, to: to ? Date.parse(to) : last + margin };
}

/** @param {Question} question @param {Answer} listed @param {IsMarked} isMarked */
export function timelineCard(question, listed, isMarked) {
  const [{ zone }, { holes }, shown] = [question, listed, extent(listed)];
  const byHolder = isOneAddress(question);
  /** @param {Lease} lease */
  const holderOf = ({ circuit, node, user, client_id, mac }) =>
    [circuit, circuit && node, user].filter(Boolean).join(", ") || (client_id ?? mac ?? "–");
  /** @param {Lease} lease */
  const bar = (lease) => {
    const span = spanOf(lease);
    const middle = (Math.max(span.from, shown.from) + Math.min(span.to, shown.to)) / 2;
    const title = `${holderOf(lease)}, ${local(lease.start, zone)} ${lease.stop ? `to ${local(lease.stop, zone)}` : "on"}`;
    return { ...span, title, href: link(aboutSecond(question, lease, utc(middle))), isMarked: isMarked(lease) };
  };
  /** @param {Lease[]} leases @returns {Lane} */
  const lane = (leases) => {
    const lease = leases.find(isMarked) ?? leases.at(-1);
    const label = lease && (byHolder ? holderLink(question, lease) : valueLink(question, lease, "ip"));
    return { label: label ?? (lease ? "–" : "No lease"), bars: leases.map(bar), holes };
  };
  const leases = ordered(question, listed.leases);
  const groups = [...Map.groupBy(leases, byHolder ? holderOf : ({ ip }) => ip).values()];
  const focus = byHolder && focusOf(question, leases, isMarked);
  const around = groups.findIndex((group) => focus && group.includes(focus));
  // One page of many holders would leave most of the time looking empty.
  const all = byHolder && groups.length > LANES ? [{ ...lane(leases), label: "All holders" }] : [];
  /** @param {Lease[][]} page */
  const draw = (page) =>
    timeline([...all, ...page.map(lane)], shown, zone, { barName: "Lease", at: question.times.at });
  const options = { name: byHolder ? "Holders" : "Addresses", size: LANES, around };
  return card("Timeline", [muted(described(listed, zone))], paged(groups.length > 0 ? groups : [[]], options, draw));
}

/** @param {Question} question @param {Lease[]} listed @param {IsMarked} isMarked */
export function tableCard(question, listed, isMarked) {
  const [{ zone }, leases] = [question, ordered(question, listed)];
  /** @param {Lease} lease @param {string | null} at */
  const timeLink = (lease, at) =>
    at && anchor(aboutSecond(question, lease, at), clock(Date.parse(at), zone), { title: local(at, zone) });
  /** @param {keyof Lease} field */
  const isKnown = (field) => leases.some((lease) => lease[field]);
  /** @type {Record<string, false | ((lease: Lease) => Child)>} */
  const all = {
    Address: (lease) => html(isMarked(lease) ? "mark" : "span", {}, valueLink(question, lease, "ip")),
    User: isKnown("user") && ((lease) => valueLink(question, lease, "user")),
    Circuit: (lease) => valueLink(question, lease, "circuit"),
    Node: isKnown("node") && ((lease) => lease.node),
    Start: (lease) => timeLink(lease, lease.start),
    Stop: (lease) => timeLink(lease, lease.stop) ?? NOT_ENDED,
    "Last line": (lease) => timeLink(lease, lease.last_seen),
    Service: (lease) => lease.service_type,
    Access: (lease) => lease.access_type,
    MAC: (lease) => valueLink(question, lease, "mac"),
    "Client id": isKnown("client_id") && ((lease) => lease.client_id),
  };
  const columns = Object.entries(all).flatMap(([name, cell]) => (cell ? [{ name, cell }] : []));
  const names = columns.map(({ name }) => name);
  /** @param {Lease} lease */
  const cells = (lease) => columns.map(({ cell }) => cell(lease) ?? "–");
  const focus = focusOf(question, leases, isMarked);
  const options = { name: "Leases", size: focus ? ROWS_AROUND : ROWS, around: focus ? leases.indexOf(focus) : 0 };
  const pages = paged(leases, options, (page) => table(names, page.map(cells)));
  return card("Leases", [muted(`Times in ${zone}`)], pages);
}

/** @param {Question} question @param {Block[]} blocks */
export function blocksCard(question, blocks) {
  const shown = (/** @type {string | null} */ at) => at && clock(Date.parse(at), question.zone);
  /** @param {Block} block */
  const cells = ({ inside, ...block }) => [
    block.ip,
    portsOf({ ...block, inside }),
    inside ? anchor({ ...question, subject: { kind: "ip", value: inside } }, inside) : "–",
    [block.user, block.circuit, block.node].filter(Boolean).join(", ") || "–",
    shown(block.start),
    shown(block.stop) ?? NOT_ENDED,
    shown(block.last_seen) ?? "–",
  ];
  const names = ["Address", "Ports", "Inside address", "Session of", "Start", "Stop", "Last line"];
  const pages = paged(blocks, { name: "Blocks", size: ROWS_AROUND }, (page) => table(names, page.map(cells)));
  return card("Blocks of ports", [muted(`Times in ${question.zone}`)], pages);
}
