import { el, fill } from "/webui/dom.js";
import { Refusal, post } from "./api.js";
import { button, changed, problem } from "./parts.js";

/** @import { Child } from "./types.js" */

export const hour = 3600;
export const day = 24 * hour;

/** Hears from confirmed.js. */
const confirmations = new BroadcastChannel("sallyport-confirmed");

/**
 * Opens a dialog, which leaves the page when it closes.
 * @param {string} heading
 * @param {Child[]} content
 * @param {string} [style]
 */
export function open(heading, content, style = "") {
  const dialog = el("dialog", { class: `card ${style}`, "aria-label": heading }, el("div", { class: "stack" }, el("h2", {}, heading), content));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {...Child} children */
export const buttons = (...children) => el("div", { class: "row buttons" }, children);

/**
 * Offers the sign-in that a change needs. It takes another tab, so that this one keeps what was typed.
 * @param {HTMLDialogElement} dialog
 * @param {() => void} retry
 */
function offerSignIn(dialog, retry) {
  const href = "/.sallyport/start?route=admin-console&rd=/confirmed.html&fresh=1";
  const link = el("a", { class: "button primary", href, target: "_blank" }, "Confirm that it’s you");
  link.addEventListener("click", () => {
    confirmations.onmessage = () => {
      confirmations.onmessage = null;
      if (dialog.open) retry();
    };
  });
  return el("div", { class: "notice warning stack", role: "alert" },
    el("p", {}, "This change needs a sign-in from the last few minutes. It will be made once you have signed in, in a new tab."), el("div", {}, link));
}

/**
 * Asks for a form. A failure is shown in it, and leaves what was typed.
 * @param {object} question
 * @param {string} question.heading
 * @param {Child[]} question.content
 * @param {string} question.verb
 * @param {boolean} [question.danger]
 * @param {(form: FormData) => Promise<unknown>} question.submit
 */
export function ask({ heading, content, verb, danger, submit }) {
  const outcome = el("div", { hidden: true });
  const cancel = button("Cancel", () => dialog.close());
  const accept = el("button", { class: danger ? "primary danger" : "primary" }, verb);
  const form = el("form", { class: "stack", autocomplete: "off" }, content, outcome, buttons(cancel, accept));
  const dialog = open(heading, [form]);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (accept.ariaDisabled) return;
    accept.ariaDisabled = "true";
    try {
      await submit(new FormData(form));
      dialog.close();
    } catch (failure) {
      const stale = failure instanceof Refusal && failure.code === "not_fresh";
      fill(outcome, stale ? offerSignIn(dialog, () => form.requestSubmit()) : problem(failure));
      outcome.hidden = false;
      outcome.querySelector("a")?.focus();
      outcome.scrollIntoView({ block: "nearest" });
    }
    accept.ariaDisabled = null;
  });
}

/** @param {string | false} text */
export const warning = (text) => text && el("p", { class: "notice warning" }, text);

/**
 * Asks before a change that needs no more input.
 * @param {{heading: string, effect: string, warn?: string | false, verb: string, done: string, then?: string}} words "then" is the page to go on to
 * @param {string} path
 * @param {object} body
 */
export function confirmChange({ heading, effect, warn = false, verb, done, then }, path, body) {
  ask({
    heading, verb, danger: true, content: [el("p", {}, effect), warning(warn)],
    submit: async () => {
      await post(path, body);
      if (then) history.replaceState(null, "", then);
      changed(done);
    },
  });
}

/**
 * Shows a link or a token that the gateway keeps only a hash of.
 * @param {string} heading
 * @param {Child[]} advice
 * @param {string} secret
 */
export function reveal(heading, advice, secret) {
  const text = el("pre", { class: "secret" }, secret);
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(secret);
      copy.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(text);
      copy.textContent = "Selected: copy it by hand";
    }
  }, "primary");
  const dialog = open(heading, [el("p", {}, advice, " It will not be shown again."), text, buttons(copy, button("Done", () => dialog.close()))]);
  dialog.addEventListener("close", () => changed(""));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {{hint?: string, value?: string, required?: boolean, inputmode?: string}} [options]
 */
export const field = (label, name, { hint, ...attributes } = {}) =>
  el("label", { class: "field" }, el("span", {}, label), el("input", { name, spellcheck: "false", autocapitalize: "off", ...attributes }),
    hint && el("span", { class: "muted small" }, hint));

/**
 * @param {string} label
 * @param {[string, number][]} options words and seconds
 * @param {number} chosen
 */
export const durationField = (label, options, chosen) =>
  el("label", { class: "field" }, el("span", {}, label),
    el("select", { name: "seconds" }, options.map(([words, value]) => el("option", { value, selected: value === chosen }, words))));

/**
 * @param {string} label
 * @param {string} name
 * @param {string[]} options
 * @param {string[]} chosen
 * @param {string} [hint]
 */
export const choices = (label, name, options, chosen, hint) =>
  el("fieldset", {}, el("legend", {}, label),
    el("div", { class: "choices" }, options.map((value) =>
      el("label", { class: "check" }, el("input", { type: "checkbox", name, value, checked: chosen.includes(value) }), value))),
    hint && el("p", { class: "muted small" }, hint));

/**
 * Reads a field that holds a list.
 * @param {FormData} form
 * @param {string} name
 */
export const wordsOf = (form, name) => String(form.get(name)).split(/[\s,;]+/).filter(Boolean);
