// What an entry of the browser's history keeps beside its link, so that Back and a reload return to all of it.

import { era } from "./session.js";

/**
 * @typedef {object} Place
 * @property {string} [era] whose it is
 * @property {string} [case] the case that its question is asked under
 * @property {string[]} [typed] Time and Until as they were typed. The link has them as the server understood them
 * @property {Record<string, number>} [pages] the first item that each list shows
 * @property {number} [scroll]
 */

/** @returns {Place} */
export const place = () => history.state ?? {};

/** @param {Place} more @param {string} [link] in place of this entry's */
export function note(more, link) {
  history.replaceState({ ...place(), ...more, era: era() }, "", link);
}

/** @param {string} link @param {Place} [kept] */
export function go(link, kept = {}) {
  note({ scroll: scrollY });
  const isSame = link === location.hash && (kept.case ?? place().case) === place().case;
  history[isSame ? "replaceState" : "pushState"]({ ...kept, era: era() }, "", link);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** No page can delete an entry, so one of the last user's is wiped when it is reached. */
export function wipeIfForeign() {
  if (history.state && place().era !== era()) history.replaceState(null, "", "#search");
}
