// Signing in, and showing the view that the URL's fragment names.

import { get, signIn, signOut, token, Unauthorized } from "./api.js";
import { bulkView } from "./bulk.js";
import { announce, byId, failure } from "./dom.js";
import { searchView, typedLink } from "./search.js";
import { statusView } from "./status.js";
import { offerZones } from "./time.js";

/** @import {Status} from "./api.js" @typedef {{content: Node[], link?: string}} View */

const result = byId("result", HTMLElement);
const fileInput = byId("file", HTMLInputElement);
const tokenInput = byId("token", HTMLInputElement);
const forms = ["sign-in", "search", "bulk"].map((id) => byId(id, HTMLFormElement));

/** Counts the views that were begun, so that a slow answer never shows under a later question. */
let latest = 0;

/** @param {string} name */
function showFrame(name) {
  for (const form of forms) form.hidden = form.id !== name;
  for (const id of ["views", "account"]) byId(id, HTMLElement).hidden = name === "sign-in";
  for (const link of byId("views", HTMLElement).querySelectorAll("a")) {
    link.setAttribute("aria-current", String(link.hash === `#${name}`));
  }
  if (name === "sign-in") tokenInput.focus();
}

/** @param {string} name @param {URLSearchParams} fragment @param {Status} status @returns {Promise<View>} */
async function view(name, fragment, status) {
  if (name === "status") return statusView(fragment, status);
  if (name === "search") return searchView(fragment, status);
  const file = fileInput.files?.[0];
  return file ? bulkView(file) : { content: [] };
}

async function show() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const offered = fragment.get("token");
  if (offered) {
    // Such a token ends with the server's run, so other tabs may have it too.
    signIn(offered, true);
    fragment.delete("token");
    history.replaceState(null, "", `#${String(fragment) || "search"}`);
  }
  const name = ["bulk", "status"].find((name) => fragment.has(name)) ?? "search";
  const turn = ++latest;
  if (name !== "bulk") fileInput.value = "";
  showFrame(token() ? name : "sign-in");
  result.replaceChildren();
  announce("");
  result.ariaBusy = String(Boolean(token()));
  if (!token()) return;
  try {
    /** @type {Status} */
    const status = await get("status");
    if (turn !== latest) return;
    byId("user", HTMLElement).textContent = status.user;
    const { content, link } = await view(name, fragment, status);
    if (turn !== latest) return;
    if (link) history.replaceState(null, "", link);
    result.replaceChildren(...content);
    announce(result.querySelector("h1, h2")?.textContent ?? "");
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Unauthorized) {
      signOut();
      showFrame("sign-in");
    }
    result.replaceChildren(failure(error));
  }
  result.ariaBusy = "false";
}

/** @param {string} link */
function go(link) {
  if (link !== location.hash) history.pushState(null, "", link);
  show();
}

for (const form of forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (form.id === "sign-in") {
      signIn(tokenInput.value, byId("remember", HTMLInputElement).checked);
      form.reset();
    }
    go(form.id === "search" ? typedLink(event.submitter?.id === "history") : location.hash);
  });
}

byId("sign-out", HTMLElement).addEventListener("click", () => {
  signOut();
  for (const form of forms) form.reset();
  go("#search");
});

// A file may be dropped anywhere, on any view.
addEventListener("dragover", (event) => {
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  fileInput.files = event.dataTransfer.files;
  go("#bulk");
});
fileInput.addEventListener("change", show);
addEventListener("hashchange", show);
offerZones(byId("input-zone", HTMLSelectElement));
show();
