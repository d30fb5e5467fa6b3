// What the factors are called, and how a person chooses among mixes of them.

import { el } from "/webui/dom.js";
import { icon } from "./icons.js";
import { item } from "./screen.js";

/** @import { App, Factor } from "./wire/api.js" */

/**
 * In the order of asking: a missing scanner shows up first, and what expires soonest comes last.
 * @type {Record<Factor, {name: string, source: string}>}
 */
export const about = {
  iris: { name: "Iris", source: "A file from an iris scanner" },
  fingerprint: { name: "Fingerprint", source: "A file from a fingerprint scanner" },
  face: { name: "Face", source: "From your camera" },
  expression: { name: "Live check", source: "Copy a few expressions on camera" },
  password: { name: "Password", source: "Known only to you" },
  otp: { name: "One-time code", source: "From an authenticator app" },
};

/** @param {Factor[]} factors */
export const inOrder = (factors) => /** @type {Factor[]} */ (Object.keys(about)).filter((factor) => factors.includes(factor));

/** @param {Factor} factor */
const needsScanner = (factor) => factor === "iris" || factor === "fingerprint";

/** @param {Factor} factor */
export const isTrait = (factor) => factor === "face" || needsScanner(factor);

/**
 * Liveness is left out, since it has nothing to enrol.
 * @param {Factor[]} have @param {Factor[]} mix
 */
export const covers = (have, mix) => mix.every((factor) => factor === "expression" || have.includes(factor));

/** @param {string[]} words */
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

/** @param {Factor[]} factors */
export const named = (factors) => listed(inOrder(factors).map((factor) => about[factor].name.toLowerCase()));

/** @param {Factor[]} factors */
export const factorList = (factors) =>
  el("ul", { class: "list" }, inOrder(factors).map((factor) => item(factor, about[factor].name, about[factor].source)));

/**
 * Lists what is needed, or offers a choice if another mix would also open something. Most people have no scanner, so that comes first.
 * @param {Factor[]} need
 * @param {Factor[][]} mixes
 * @param {App[]} apps
 * @param {(mix: Factor[]) => void} choose
 */
export function mixChooser(need, mixes, apps, choose) {
  const withoutScanner = mixes.filter((mix) => !mix.some(needsScanner)).flat();
  const choices = new Map([withoutScanner, need, ...mixes].filter((mix) => mix.length).map((mix) => [named(mix), inOrder(mix)]));
  if (choices.size < 2) return factorList(need);
  choose([...choices.values()][0]);
  return el("fieldset", { class: "choices" }, el("legend", {}, "Choose what to use"), [...choices].map(([name, mix], i) => {
    const opened = apps.filter((app) => app.mixes.some((required) => covers(mix, required))).map((app) => app.name);
    const share = opened.length === apps.length ? "all" : `${opened.length} of`;
    const opens = opened.length > 3 ? `${share} your services` : listed(opened);
    return el("label", { class: "item" },
      el("input", { type: "radio", name: "mix", checked: i === 0, onchange: () => choose(mix) }),
      el("span", { class: "text" }, el("strong", { class: "capital" }, name),
        el("span", { class: "small muted" }, mix.some(needsScanner) ? "Needs a scanner." : "No scanner needed.", opens && ` Opens ${opens}.`)));
  }));
}

/**
 * Says what the gateway will keep. It stands above every button that gives consent.
 * @param {Factor[]} factors
 */
export function storageNotice(factors) {
  const traits = factors.filter(isTrait);
  const points = [
    traits.length && `Your ${named(traits)} pictures and the measurements made from them, encrypted. You can delete them from your account page. Pictures taken to sign in are not kept.`,
    factors.includes("password") && "A hash of your password.",
    factors.includes("otp") && "Your authenticator’s secret, encrypted.",
    "The time, device and network address of each sign-in.",
  ];
  return el("section", { class: "stored stack tight small" }, el("h2", {}, "What this gateway will store"),
    el("ul", {}, points.map((point) => point ? el("li", {}, point) : null)));
}

/** @param {App[]} apps */
export const appLinks = (apps) => el("ul", { class: "apps" }, apps.map(({ name, url }) => el("li", {},
  el("a", { class: "item", href: url }, el("span", { class: "text" }, el("strong", {}, name), el("span", { class: "small muted" }, new URL(url).host)), icon("arrow")))));
