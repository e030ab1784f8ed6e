// A verdict in words, as src/query/wording.rs has them. None names a subscriber, so a statement can have any.

/** @import {Answer, Basis, Cause, CustomerDoubt, HoleFound, Reason, Verdict} from "./api.js" */
/** @typedef {(time: string) => string} ShowTime */

/** @type {Record<Verdict, string>} */
const MEANINGS = {
  held: "One lease holder had the address at that time.",
  unconfirmed: "The lease reaches that time, but",
  ambiguous: "More than one may have held the address at that time. Do not name any from this alone:",
  free: "No lease reaches that time, and the logs cover it.",
  "no-data": "This does not show that the address was free:",
};

/** @type {Record<Reason, string>} */
const REASONS = {
  "never-seen": "it has no lease on record at any time",
  hole: "the logs have a hole between its last line and then, so another may have taken over",
  "after-hole": "a lease that began in a hole in the logs shortly before could reach that time",
  "past-retention": "leases that old have been removed",
  future: "that time is in the future",
  "unreadable-line": "a line that names the address could not be read",
  "unknown-release": "it was next released by someone whose lease is not on record",
  handover: "it changed hands then or close to it",
  contested: "their lines contradict each other",
  "same-second-release": "it was granted and released in one second, in an unknown order",
  "circuit-not-seen": "no line since a hole in the logs names that circuit",
  "past-import": "only a table says so, whose last word on it is from before then",
  "wrong-clock": "the lines of that time have stamps from a wrong clock",
  "lost-writes": "the Redis Cluster has lost writes",
  "start-lost": "only a later record says so, as the start was not logged",
  "end-lost": "its end was not logged, and may have come before then",
  "update-overdue": "its session’s update is overdue, so it may have ended",
  "no-lease-time": "no line says for how long it was last renewed",
  overlap: "prefixes or blocks of ports that contain it belong to several",
  "no-port": "it was shared by blocks of ports, so only a port can tell who used it",
  "inside-unknown": "the port leads to an inside address that has no known lease then",
  "inside-changed": "the inside address has changed hands since the block was given",
};

/** Those that read otherwise where no lease reaches the time. @type {Partial<Record<Reason, string>>} */
const WITHOUT_LEASE = {
  hole: "the logs do not cover that time",
  contested: "one who had lost it may have gone on using it",
  "start-lost": "it was next held under a lease whose start is not on record",
};

/** @type {Record<CustomerDoubt, string>} */
const NO_CUSTOMER = {
  "not-listed": "the table of customers has no row for this holder at that time",
  overlap: "the table has rows of several customers for this holder at that time",
  "past-import": "the table of customers is too old for that time",
  incomplete: "the import of the table of customers has not finished",
};

/** @param {Answer} answer */
export const customerOf = ({ customer, customer_doubt: doubt }) =>
  customer ?? (doubt && `Not known: ${NO_CUSTOMER[doubt]}.`);

/** @type {Record<Basis, string>} */
const BASES = {
  "between-lines": "between-lines.",
  "lease-time": "lease-time: only the lease’s duration vouches for that time.",
  imported: "imported, from a table or another indexer.",
};

/** @type {Record<Cause, (source: string, span: string) => string>} */
const HOLES = {
  "no-logs": (source, span) => `No log of ${source} has been read ${span}.`,
  silence: (source, span) => `Nothing was heard from ${source} ${span}.`,
  loss: (source, span) => `Lines of ${source} are lost ${span}.`,
  retention: (_, span) => `Retention has removed what was known ${span}.`,
  clock: (source, span) => `The clock of ${source} was wrong in its lines ${span}.`,
};

/** For these, whoever asks can act on the advice. The others need the logs or the command line. @type {Reason[]} */
const FOR_THE_DESK = ["never-seen", "future", "handover", "no-port"];

/** @param {Answer} answer */
export const nextStep = ({ reason, advice }) => ({
  [reason && !FOR_THE_DESK.includes(reason) ? "For the operator" : "Next"]: advice?.replace(/`([^`]*)`/g, "“$1”"),
});

/** What goes with an answer wherever it is shown or saved. @param {Answer} answer */
export const cautions = ({ near_handover, verdict, warning, truncated, leases, may_be_incomplete, at }) =>
  [
    near_handover &&
      verdict !== "ambiguous" &&
      "This address changed hands close to that time. Check the clock and zone of whoever gave the time.",
    warning,
    truncated &&
      `The list is cut: it has only the latest ${leases.length.toLocaleString("en")} leases. Ask about less.`,
    may_be_incomplete && `The logs do not cover ${at ? "" : "all of "}that time, so this may be incomplete.`,
  ].flatMap((text) => text || []);

/** @param {Answer} answer */
export function meaning({ verdict, reason }) {
  if (!verdict) return "";
  if (!reason) return MEANINGS[verdict];
  return `${MEANINGS[verdict]} ${(verdict === "no-data" && WITHOUT_LEASE[reason]) || REASONS[reason]}.`;
}

/** @param {HoleFound} hole @param {ShowTime} shown */
function described({ from, to, source, cause }, shown) {
  const open = from ? `since ${shown(from)}` : to ? `up to ${shown(to)}` : "at any time";
  const whose = source === null ? "this address’s pool" : source || "the source without a name";
  return HOLES[cause](whose, from && to ? `from ${shown(from)} to ${shown(to)}` : open);
}

/** @param {Answer} answer @param {ShowTime} shown */
function lines({ line_before: before, line_after: after }, shown) {
  if (before && after) return `Its lines on both sides are of ${shown(before)} and ${shown(after)}.`;
  return before ? `Its last line is of ${shown(before)}.` : after && `Its next line is of ${shown(after)}.`;
}

/** What it rests on, or what speaks against it, by label. @param {Answer} answer @param {ShowTime} shown */
export const grounds = (answer, shown) => ({
  Basis: answer.basis && BASES[answer.basis],
  Lines: lines(answer, shown),
  Hole: answer.hole && described(answer.hole, shown),
  Doubt: answer.doubtful_line && `That line is of ${shown(answer.doubtful_line)}.`,
});
