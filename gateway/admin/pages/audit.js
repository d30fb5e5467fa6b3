import { el } from "/webui/dom.js";
import { pagedList } from "./list.js";
import { exactTime, sourceLink, title, userLink } from "./parts.js";

/** @import { Entry, View } from "./types.js" */

/** @type {import("./parts.js").Column<Entry>[]} */
const columns = [
  ["Event", ({ event, detail }) => [event, detail && el("div", { class: "muted small" }, detail)]],
  ["Concerns", ({ user }) => user && (user.startsWith("service:") ? user : userLink(user))],
  ["By", ({ actor }) => actor],
  ["Address", ({ address }) => sourceLink(address)],
  ["Time", ({ at }) => exactTime(at)],
];

/** @type {View} */
export async function audit(_site, params, signal) {
  const user = params.get("user");
  const filter = user ? { param: "user", value: user, label: `Only about ${user}` } : undefined;
  return [
    title("Audit log", "Sign-ins and changes of the last 400 days, newest first."),
    await pagedList({ name: "audit", hint: "event, user or address", empty: "Nothing has happened yet.", columns, filter }, params, signal),
  ];
}
