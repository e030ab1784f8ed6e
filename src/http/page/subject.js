// Reading the search box, which takes text as it is pasted from a notice.

/**
 * @typedef {"ip" | "circuit" | "user" | "mac"} Kind
 * @typedef {{kind: Kind, value: string, port?: string, protocol?: string, node?: string}} Subject
 */

const MAC = /^([\da-f]{1,2}[:. -]){5}[\da-f]{1,2}$|^([\da-f]{4}[:.-]?){2}[\da-f]{4}$|^[\da-f]{6}-[\da-f]{6}$/i;
/** A near miss counts, so that it gets an error and not an empty answer. */
const ADDRESS = /^\d+(\.\d*){2,}([:/]\d*)?$|^[\da-f]*:[\da-f]*:[\da-f:.]*(\/\d+)?$/i;
const ADDRESS_WITHIN = /\d+(\.\d+){3}|([\da-f]{1,4}:){7}[\da-f]{1,4}|([\da-f]{1,4}:)+(:[\da-f]{1,4})+/gi;
const PROTOCOL = /\(?\b(tcp|udp|icmp|sctp)\b\)?/i;
const PORT = /\(?\b(?:source |src )?port[\s:=]*(\d+)\)?/i;
const WITH_PORT = /^(.*\.\d+\]?|\[.*\]):(\d+)$/;

/** Without the quotes and punctuation of the sentence that it stood in. @param {string} text */
const unwrapped = (text) =>
  text
    .normalize("NFKC")
    .replaceAll("[.]", ".")
    .replace(/^[\s\p{Quotation_Mark}`,;/]+|[\s\p{Quotation_Mark}`,;./!?]+$/gu, "");

/** @param {string} text @returns {Subject | undefined} */
function asAddress(text) {
  const [protocol, spelt] = [text.match(PROTOCOL)?.[1]?.toLowerCase(), text.match(PORT)?.[1]];
  const rest = unwrapped(text.replace(PROTOCOL, "").replace(PORT, "")).replace(/^[(<](.*)[)>]$/, "$1");
  const [, address = rest, attached] = rest.match(WITH_PORT) ?? [];
  const value = address.replace(/^\[(.*)\]$/, "$1").replace(/^IPv6:/, "");
  if (!ADDRESS.test(value) || (spelt && attached)) return undefined;
  return { kind: "ip", value, port: spelt ?? attached, protocol };
}

/** @param {string} typed @returns {Subject} */
export function readSubject(typed) {
  const text = typed.replace(/\p{Default_Ignorable_Code_Point}/gu, "").trim();
  const [, label, name = text, node] = text.match(/^(?:(user|circuit): +)?(.*?)(?: +node: +(.+))?$/) ?? [];
  if (label === "user") return { kind: "user", value: text.slice("user:".length).trim() };
  if (label || node) return { kind: "circuit", value: name, node };
  if (MAC.test(unwrapped(text))) return { kind: "mac", value: unwrapped(text) };
  return asAddress(text) ?? { kind: /^[^\s@]+@[^\s@]+$/.test(text) ? "user" : "circuit", value: text };
}

/** Text that `readSubject` reads as this. @param {Subject} subject */
export function spelt({ kind, value, port, protocol, node }) {
  const needsLabel = (kind === "user" || kind === "circuit") && readSubject(value).kind !== kind;
  const parts = [needsLabel && `${kind}:`, value, port && `port ${port}`, protocol, node && `node: ${node}`];
  return parts.filter(Boolean).join(" ");
}

/** @param {string} text */
export const addressesIn = (text) => [...new Set(unwrapped(text).match(ADDRESS_WITHIN))];

/** What else a name that found nothing may have meant. @param {Subject} subject @returns {Subject[]} */
export function otherReadings({ kind, value }) {
  /** @type {Subject[]} */
  const readings = [
    ...addressesIn(value).map(readSubject),
    { kind, value: unwrapped(value) },
    { kind: kind === "user" ? "circuit" : "user", value },
  ];
  return readings.filter((other) => other.value && (other.kind !== kind || other.value !== value));
}

/** Text by which addresses and prefixes sort in their numeric order. @param {string} ip */
export function addressOrder(ip) {
  const [address = ""] = ip.split("/");
  const [before = [], after = []] = address.split("::").map((half) => half.split(/[.:]/));
  const zeros = address.includes("::") ? Array(8 - before.length - after.length).fill("") : [];
  const digits = [...before, ...zeros, ...after].map((group) => group.padStart(4, "0")).join("");
  return digits.padStart(32, " ");
}
