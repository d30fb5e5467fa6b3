import { el, relativeTime } from "/webui/dom.js";
import { alertColumns, evidence } from "./alerts.js";
import { Refusal, get, post } from "./api.js";
import { ask, confirmChange, day, durationField, field, hour, warning } from "./dialog.js";
import { pagedList } from "./list.js";
import { badge, button, changed, facts, href, rowButton, section, shortSource, sourceLink, table, timeOr, title } from "./parts.js";

/** @import { Alert, Ban, View } from "./types.js" */

/** @param {string} source */
function askToBan(source) {
  ask({
    heading: "Ban an address", verb: "Ban", danger: true,
    content: [
      el("p", {}, "Your ban closes everything, even to people who are signed in."),
      field("Address or range", "source", { value: source, required: true, hint: "Such as 192.0.2.7 or 192.0.2.0/24. An IPv6 address counts as its whole /64." }),
      durationField("For", [["1 hour", hour], ["1 day", day], ["7 days", 7 * day], ["30 days", 30 * day], ["Until it is lifted", 0]], day),
      field("Reason", "reason"),
    ],
    submit: async (form) => {
      const request = { source: form.get("source"), seconds: Number(form.get("seconds")), reason: form.get("reason") };
      try {
        changed(`Banned ${shortSource((await post("ban", request)).source)}.`);
      } catch (failure) {
        if (!(failure instanceof Refusal && failure.code === "own_address")) throw failure;
        ask({
          heading: "Ban yourself too?", verb: "Ban me too", danger: true, content: [warning(failure.message)],
          submit: async () => {
            // The ban may close the connection before its own reply has gone out.
            await post("ban", { ...request, including_me: true }).catch((/** @type {Refusal} */ lost) => lost.code === "no_answer" || Promise.reject(lost));
            changed("");
          },
        });
      }
    },
  });
}

/** @param {Ban} ban */
const askToUnban = ({ prefix }) => confirmChange({
  heading: `Unban ${shortSource(prefix)}?`, verb: "Unban", done: `Unbanned ${shortSource(prefix)}.`,
  effect: "It is let in at once, and the first door forgets its evidence and its earlier bans.",
}, "unban", { source: prefix });

/** @param {Ban} ban */
const author = ({ manual, strikes }) => (manual ? badge("Admin", "warning") : badge(strikes > 1 ? `First door, strike ${strikes}` : "First door", "plain"));

/** @type {import("./parts.js").Column<Ban>[]} */
const columns = [
  ["Source", (ban) => sourceLink(ban.prefix)],
  ["Reason", (ban) => ban.reason],
  ["By", author],
  ["Began", (ban) => relativeTime(ban.created_at)],
  ["Ends", (ban) => timeOr(ban.expires_at, "when lifted")],
  ["", (ban) => rowButton("Unban", shortSource(ban.prefix), () => askToUnban(ban))],
];

/** @type {View} */
export const bans = async (_site, params, signal) => [
  title("Bans", "Those in force, newest first.", button("Ban an address", () => askToBan(""), "primary")),
  await pagedList({
    name: "bans", hint: "address or reason", empty: "Nobody is banned.", columns,
    filter: { param: "manual", value: "1", label: "Only admins’ bans" },
  }, params, signal),
];

/** @type {View} */
export async function source(site, params, signal) {
  /** @type {{source: string, bans: Ban[], alerts: Alert[]}} */
  const known = await get("source", { source: params.get("source") ?? "" }, signal);
  const name = shortSource(known.source);
  return [
    title(name, known.bans.length > 0 ? "This source is banned." : "This source is not banned.",
      button(known.bans.some(({ prefix }) => prefix === known.source) ? "Replace the ban" : "Ban", () => askToBan(name), "danger")),
    ...known.bans.map((ban) => section(`Ban of ${shortSource(ban.prefix)}`, [
      facts([["Reason", ban.reason], ["By", author(ban)], ["Began", relativeTime(ban.created_at)], ["Ends", timeOr(ban.expires_at, "when lifted")]]),
      ban.evidence && evidence(ban.evidence),
    ], button("Unban", () => askToUnban(ban), "small"))),
    section("Latest alerts", table(alertColumns(site), known.alerts, "No alerts in the last 30 days."),
      known.alerts.length > 0 && el("a", { class: "small", href: href("alerts", { search: known.source }) }, "All its alerts")),
  ];
}
