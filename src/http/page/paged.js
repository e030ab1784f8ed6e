// A long list, a page at a time.

import { html, muted } from "./dom.js";
import { note, place } from "./place.js";

/**
 * `name` is what the items are called, `around` the one to show at first, and `key` tells lists of one name apart.
 * @template Item
 * @param {Item[]} items @param {{name: string, size: number, around?: number, key?: string}} options
 * @param {(items: Item[]) => Node} draw
 */
export function paged(items, { name, size, around = 0, key = name }, draw) {
  const page = html("div", {});
  const range = muted();
  const lastPage = Math.max(Math.ceil(items.length / size) - 1, 0) * size;
  const centred = Math.max(Math.min(around - Math.floor(size / 2), items.length - size), 0);
  let first = place().pages?.[key] ?? centred;

  /** @type {Record<string, () => number>} */
  const targets = {
    First: () => 0,
    Previous: () => Math.max(first - size, 0),
    Next: () => (first + size < items.length ? first + size : first),
    Last: () => (first + size < items.length ? lastPage : first),
  };
  const buttons = Object.entries(targets).map(([label, target]) => {
    const element = html("button", { type: "button" }, label);
    element.addEventListener("click", () => {
      first = target();
      note({ pages: { ...place().pages, [key]: first } });
      show();
    });
    return { element, target };
  });
  function show() {
    const shown = items.slice(first, first + size);
    const [from, to, all] = [first + 1, first + shown.length, items.length].map((count) => count.toLocaleString("en"));
    page.replaceChildren(draw(shown));
    range.textContent = `${name} ${from} to ${to} of ${all}`;
    // A button that is really disabled would lose the keyboard's focus.
    for (const { element, target } of buttons) element.ariaDisabled = String(target() === first);
  }
  // A list can be shorter than when its place was noted.
  if (first >= items.length) first = centred;
  show();
  // Above the list, it stays in one spot however long the page is.
  const pager = html("nav", { class: "pager", "aria-label": name }, range, ...buttons.map(({ element }) => element));
  return html("div", {}, items.length > size && pager, page);
}
