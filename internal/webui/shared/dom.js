/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. Strings become text, never markup, and empty children are left out.
 * A function is a listener ("onclick"); true sets an empty attribute, and false or undefined none.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} [attributes]
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().flatMap((child) => child || []));
}

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const secondsIn = [["year", 365 * 86400], ["month", 30 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];

/**
 * Shows a time as "3 hours ago" or "in 5 minutes", with the exact one on hover.
 * @param {string} timestamp RFC 3339
 */
export function relativeTime(timestamp) {
  const date = new Date(timestamp);
  const seconds = (date.getTime() - Date.now()) / 1000;
  const unit = secondsIn.find(([, length]) => Math.abs(seconds) >= length);
  const soon = seconds > 5 ? "in under a minute" : "just now";
  const text = unit ? new Intl.RelativeTimeFormat("en").format(Math.round(seconds / unit[1]), unit[0]) : soon;
  return el("time", { datetime: timestamp, title: date.toLocaleString() }, text);
}
