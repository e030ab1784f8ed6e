// What leaves the page for a ticket or a reply. It is made from the answer on the screen, and asks nothing anew.

import { cautions, customerOf, grounds, meaning } from "./wording.js";

/** @import {Answer, Block, Lease} from "./api.js" @import {Question} from "./question.js" */

const LEASE_COLUMNS = ["ip", "circuit", "start", "stop", "last_seen", "service_type", "access_type", "mac"];
export const NOT_ENDED = "not ended";

/** The one lease that the verdict names, if it names one. @param {Answer} answer @returns {Lease | undefined} */
export function namedLease({ verdict, leases, blocks }) {
  if (verdict !== "held" && verdict !== "unconfirmed") return undefined;
  const block = blocks?.at(-1);
  if (leases.length > 0 || !block) return leases.at(-1);
  // A session's block names its holder by itself.
  const { first_port, last_port, protocol, inside, ...held } = block;
  return { ...held, service_type: null, access_type: null, mac: null, client_id: null };
}

/** The block of ports that led to a lease. @param {Answer} answer @param {Lease | undefined} lease */
export function blockOf({ blocks }, lease) {
  /** @param {Block | Lease} one @param {Block | Lease} other */
  const reaches = (one, other) => !one.stop || one.stop >= other.start;
  /** @param {Block} block */
  const leads = (block) =>
    lease && [block.inside, block.ip].includes(lease.ip) && reaches(block, lease) && reaches(lease, block);
  return blocks?.findLast(leads);
}

/** @param {Block} block */
export const portsOf = ({ first_port, last_port, protocol }) =>
  `${first_port} to ${last_port}${protocol ? ` (${protocol})` : ""}`;

/** The one address that was asked about. A lease has it in its usual spelling, unless it is of a prefix or lies behind ports. @param {Question} question @param {Answer} answer */
export function addressOf({ subject }, { blocks, leases: [lease] }) {
  return blocks?.[0]?.ip ?? (lease && !lease.ip.includes("/") ? lease.ip : subject.value);
}

/** This lease alone, and no other subscriber. @param {Question} question @param {Answer} answer */
export function statement(question, answer) {
  const lease = namedLease(answer);
  const block = blockOf(answer, lease);
  const port = [answer.port ?? question.subject.port, question.subject.protocol].join(" ").trim();
  const fields = {
    Case: question.case,
    Address: addressOf(question, answer),
    Port: port && `${port}${answer.port_used === false ? ", which was not needed" : ""}`,
    "Time (UTC)": answer.at,
    Verdict: `${answer.verdict}. ${meaning(answer)}`,
    "Block of ports": block && portsOf(block),
    "Block start (UTC)": block?.start,
    "Block stop (UTC)": block && (block.stop ?? NOT_ENDED),
    "Inside address": block?.inside,
    Prefix: lease?.ip.includes("/") && lease.ip,
    Customer: customerOf(answer),
    User: lease?.user,
    Circuit: lease?.circuit,
    Node: lease?.node,
    "Client id": lease?.client_id,
    MAC: lease?.mac,
    "Service type": lease?.service_type,
    "Access type": lease?.access_type,
    "Lease start (UTC)": lease?.start,
    "Lease stop (UTC)": lease && (lease.stop ?? NOT_ENDED),
    "Last log line (UTC)": lease && (lease.last_seen ?? "none, as the lease came from another system"),
    ...grounds(answer, String),
    Warning: cautions(answer).join(" "),
  };
  return Object.entries(fields)
    .flatMap(([name, value]) => (value ? `${name}: ${value}\n` : []))
    .join("");
}

/** A cell that a spreadsheet would run gets a `'` before it, as in src/table/formula.rs. @param {unknown} value */
function cell(value) {
  const text = String(value ?? "").replace(/^(?! *[+-][\d.:]*$)(?= *[=+\-@\t\r])/, "'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Each row says the verdict or the cut, as rows get sorted and copied apart. @param {Question} question @param {Answer} answer @param {Lease[]} leases those to name */
export function csv(question, answer, leases) {
  const { verdict, reason, basis } = answer;
  const port = answer.port ?? question.subject.port;
  const shared = {
    ...(verdict && { asked_ip: addressOf(question, answer) }),
    ...(port && { asked_port: port, port_used: answer.port_used }),
    ...(verdict && { time_utc: answer.at, verdict, reason, basis, meaning: meaning(answer) }),
    ...(customerOf(answer) && { customer: answer.customer, customer_doubt: answer.customer_doubt }),
    case: question.case,
    warning: cautions(answer).join(" "),
  };
  /** @param {Lease} lease */
  const row = (lease) => {
    const block = Object.entries(blockOf(answer, lease) ?? {}).map(([name, value]) => [`block_${name}`, value]);
    return { ...lease, ...Object.fromEntries(block) };
  };
  const rows = leases.length > 0 ? leases.map(row) : [{}];
  const names = [...new Set([...LEASE_COLUMNS, ...rows.flatMap(Object.keys), ...Object.keys(shared)])];
  const lines = [names, ...rows.map((own) => ({ ...own, ...shared })).map((all) => names.map((name) => all[name]))];
  // Without the mark, Excel reads UTF-8 as a legacy code page.
  return new Blob(["\ufeff", ...lines.map((cells) => `${cells.map(cell).join(",")}\n`)], { type: "text/csv" });
}
