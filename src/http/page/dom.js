// Building elements. Strings only ever become text nodes, so nothing from a log can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @template {Element} E @param {E} element @param {Record<string, string>} attributes @param {Child[]} children */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {Record<string, string>} attributes @param {Child[]} children */
export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Record<string, string>} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @template {HTMLElement} E @param {string} id @param {new () => E} kind @returns {E} */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`the page lacks #${id}`);
}

/** For screen readers. @param {string} text */
export function announce(text) {
  byId("announcement", HTMLElement).textContent = text;
}

/** The server writes for a terminal: in lower case, and with backticks for quotes. @param {string} text */
export const sentence = (text) =>
  text
    .replace(/^\p{Ll}/u, (first) => first.toUpperCase())
    .replace(/`([^`]*)`/g, "“$1”")
    .replace(/[\p{L}\d”]$/u, "$&.");

/** @param {unknown} error */
export const failure = (error) =>
  html("p", { class: "error", role: "alert" }, sentence(error instanceof Error ? error.message : String(error)));

/** @param {Child[]} children */
export const muted = (...children) => html("span", { class: "muted" }, ...children);

/** Those that have a text, each after its label. @param {string} kind @param {Record<string, Child>} parts */
export function labelled(kind, parts) {
  const known = Object.entries(parts).filter(([, text]) => text);
  return html("dl", { class: kind }, ...known.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
}

/** @param {string} text */
export const warning = (text) => html("p", { class: "warning" }, text);

/** @param {string} verdict */
export const badge = (verdict) => html("span", { class: `badge ${verdict}` }, verdict.replace("-", " "));

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} title @param {Child[]} beside @param {Child[]} children */
export const card = (title, beside, ...children) =>
  html(
    "section",
    { class: "card", "aria-label": title },
    html("div", { class: "heading" }, html("h2", {}, title), ...beside),
    ...children,
  );

/** On a phone each row is a block, whose cells show their `data-name`. @param {string[]} names @param {Child[][]} rows */
export function table(names, rows) {
  const head = html("tr", {}, ...names.map((name) => html("th", { scope: "col" }, name)));
  /** @param {Child[]} cells */
  const row = (cells) => html("tr", {}, ...cells.map((cell, at) => html("td", { "data-name": names[at] ?? "" }, cell)));
  const body = html("tbody", {}, ...rows.map(row));
  return html("div", { class: "scroller" }, html("table", {}, html("thead", {}, head), body));
}

/** A button that shows the text that its action returns, or else its error. @param {string} label @param {() => Promise<string | undefined>} action */
export function button(label, action) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", async () => {
    element.parentElement?.querySelector("p.error")?.remove();
    try {
      const outcome = (await action()) ?? label;
      element.textContent = outcome;
      announce(outcome);
      setTimeout(() => element.replaceChildren(label), 2000);
    } catch (error) {
      element.parentElement?.append(failure(error));
    }
  });
  return element;
}

/** @param {string} label @param {() => string} text */
export const copyButton = (label, text) =>
  button(label, async () => {
    // Browsers keep the clipboard from a page that is neither on HTTPS nor on loopback.
    if (!isSecureContext) throw new Error(`The clipboard needs HTTPS. Select and copy this:\n\n${text()}`);
    await navigator.clipboard.writeText(text());
    return "Copied";
  });

/** @param {string} label @param {string} name @param {() => Promise<Blob>} content */
export const downloadButton = (label, name, content) =>
  button(label, async () => {
    const href = URL.createObjectURL(await content());
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return undefined;
  });
