// Times are milliseconds here, and RFC 3339 in the API. The server reads whatever people type.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @param {number} time */
export const utc = (time) => new Date(time).toISOString().replace(/\.\d+/, "");

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** The zone's offset at `time`, as `+02:00`. @param {number} time @param {string} zone */
function offset(time, zone) {
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  return format.format(time).match(/[+-]\d\d:\d\d/)?.[0] ?? "+00:00";
}

/** How far the zone's clocks are ahead of UTC. @param {number} time @param {string} zone */
export const ahead = (time, zone) => -Date.parse(`1970-01-01T00:00:00${offset(time, zone)}`);

/** `2011-06-17 08:25:18` @param {number} time @param {string} zone */
export const clock = (time, zone) => utc(time + ahead(time, zone)).replace(/T(.*)Z/, " $1");

/** With the offset, so that it can be pasted back. @param {string} time @param {string} zone */
export const local = (time, zone) =>
  `${clock(Date.parse(time), zone)} ${zone === "UTC" ? zone : offset(Date.parse(time), zone)}`;

/** As one would type it with that zone chosen: with the offset only where the clocks show it twice. @param {string} time @param {string} zone */
export function typable(time, zone) {
  const at = Date.parse(time);
  const isRepeated = [-2, -1, -0.5, 0.5, 1, 2].some((hours) => clock(at + hours * HOUR, zone) === clock(at, zone));
  return isRepeated ? local(time, zone) : clock(at, zone);
}

/** A length of time in its largest fitting unit. @param {number} seconds */
export function length(seconds) {
  const units = Object.entries({ d: DAY, h: HOUR, min: MINUTE });
  const [name, size] = units.find(([, size]) => seconds * 1000 >= size) ?? ["s", 1000];
  return `${Math.round((seconds * 1000) / size)} ${name}`;
}

/** `zone`, or UTC if the browser does not know it. @param {string} zone */
export function knownZone(zone) {
  try {
    offset(0, zone);
    return zone;
  } catch {
    return "UTC";
  }
}

/** Adds the zones that it lacks, `first` before the others. @param {HTMLSelectElement} select @param {string[]} first */
export function offerZones(select, ...first) {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set([...first, "UTC", own, ...Intl.supportedValuesOf("timeZone")]);
  for (const option of select.options) zones.delete(option.value);
  for (const zone of zones) select.add(new Option(zone.replaceAll("_", " "), zone));
}
