// Signing in, and showing the view that the URL's fragment names.

import { get, request, Unauthorized } from "./api.js";
import { bulkView, forgetUpload } from "./bulk.js";
import { announce, byId, failure } from "./dom.js";
import { go, note, place, wipeIfForeign } from "./place.js";
import { searchView } from "./search.js";
import { dropOldTokens, era, signIn, signOut, token } from "./session.js";
import { statusView } from "./status.js";

/** @import {Status} from "./api.js" @typedef {{content: Node[], link?: string, case?: string}} View */

const VIEWS = { bulk: bulkView, status: statusView, search: searchView };
const SCROLL_PAUSE = 200;

const result = byId("result", HTMLElement);
const user = byId("user", HTMLElement);
const signInForm = byId("sign-in", HTMLFormElement);
const tokenInput = byId("token", HTMLInputElement);

/** Aborted when the next view begins, so that a slow answer never shows under a later question. */
let showing = new AbortController();
let shownEra = era();
let scrollTimer = 0;

/** @param {string} name */
function showFrame(name) {
  for (const form of document.forms) form.hidden = form.id !== name;
  for (const id of ["views", "account"]) byId(id, HTMLElement).hidden = name === "sign-in";
  for (const link of byId("views", HTMLElement).querySelectorAll("a")) {
    link.setAttribute("aria-current", String(link.hash === `#${name}`));
  }
  if (name === "sign-in") tokenInput.focus();
}

function forgetLastUser() {
  wipeIfForeign();
  dropOldTokens();
  if (shownEra === era()) return;
  shownEra = era();
  for (const form of document.forms) form.reset();
  user.textContent = "";
  forgetUpload();
}

/** Returns to where the reader was, or else brings the answer into sight, which on a phone lies below the form. */
function settle() {
  const [{ scroll }, heading] = [place(), result.querySelector("h1")];
  scrollTo(0, scroll ?? 0);
  const first = result.querySelector(":scope > :is(.card, .error)");
  const isOutOfSight = first && first.getBoundingClientRect().top > innerHeight * 0.6;
  if (scroll === undefined && isOutOfSight) first.scrollIntoView();
  // A link that was followed is gone, and the keyboard would start again from the top.
  if (document.activeElement === document.body) heading?.focus({ preventScroll: true });
}

/** @param {unknown} [refusal] of a token */
async function show(refusal) {
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  clearTimeout(scrollTimer);
  forgetLastUser();
  const fragment = new URLSearchParams(location.hash.slice(1));
  const name = fragment.has("bulk") ? "bulk" : fragment.has("status") ? "status" : "search";
  showFrame(token() ? name : "sign-in");
  result.replaceChildren(refusal && !token() ? failure(refusal) : "");
  announce("");
  result.ariaBusy = String(Boolean(token()));
  if (!token()) return;
  try {
    /** @type {Status} */
    const status = await get("status", {}, signal);
    signal.throwIfAborted();
    note({});
    user.textContent = status.user;
    const { content, link, ...kept } = await VIEWS[name](fragment, status, signal);
    signal.throwIfAborted();
    note(kept, link);
    result.replaceChildren(...content);
    announce(result.querySelector("h1, h2")?.textContent ?? "");
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Unauthorized) {
      signOut();
      return void show(error);
    }
    result.replaceChildren(failure(error));
  }
  result.ariaBusy = "false";
  settle();
}

/** A token is tried first, so that a wrong one signs nobody out. @param {string} typed @param {boolean} isRemembered */
async function enter(typed, isRemembered) {
  // No token has other characters, and a header could not carry them.
  const bearer = typed.trim().replace(/[^!-~]/g, " ");
  const outcome = await request("status", {}, { bearer }).catch((error) => error);
  if (outcome instanceof Unauthorized) return show(outcome);
  signIn(bearer, isRemembered);
  return show();
}

function arrive() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const offered = fragment.get("token");
  if (!offered) return show();
  fragment.delete("token");
  history.replaceState(null, "", `#${String(fragment) || "search"}`);
  // Such a token ends with the server's run, so other tabs may have it too.
  return enter(offered, true);
}

signInForm.addEventListener("submit", () => {
  enter(tokenInput.value, byId("remember", HTMLInputElement).checked);
  signInForm.reset();
});
byId("sign-out", HTMLElement).addEventListener("click", () => {
  note({});
  signOut();
  show();
});
addEventListener("submit", (event) => event.preventDefault());
// Another tab has signed out, perhaps while the browser kept this one frozen.
for (const name of ["storage", "pageshow", "focus"]) addEventListener(name, () => shownEra === era() || show());

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  // A link in an answer goes on with that answer's case, and a choice within a view stays at its spot.
  const kept = { case: place().case, scroll: link.closest("nav") ? scrollY : undefined };
  go(link.getAttribute("href") ?? "", result.contains(link) ? kept : {});
});

// The browser would restore the position before the answer is there.
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  const isSettled = token() && result.ariaBusy === "false";
  if (isSettled) scrollTimer = window.setTimeout(() => note({ scroll: scrollY }), SCROLL_PAUSE);
});
addEventListener("popstate", arrive);
arrive();
