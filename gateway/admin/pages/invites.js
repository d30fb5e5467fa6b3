import { el, relativeTime } from "/webui/dom.js";
import { post } from "./api.js";
import { ask, confirmChange, day, durationField, field, hour, reveal, warning, wordsOf } from "./dialog.js";
import { pagedList } from "./list.js";
import { badge, button, rowButton, title, userLink } from "./parts.js";

/** @import { Invite, Site, User, View } from "./types.js" */

const lifetime = () => durationField("The link lasts", [["1 hour", hour], ["1 day", day], ["7 days", 7 * day]], day);

/** @param {Partial<User>} user */
export const detailFields = ({ display_name, email, groups }) => [
  field("Full name", "display_name", { value: display_name }),
  field("Email", "email", { value: email, inputmode: "email" }),
  field("Groups", "groups", { value: groups?.join(", "), hint: "With commas between them. The group admin may use this console." }),
];

/** @param {FormData} form */
export const detailsOf = (form) => ({ display_name: String(form.get("display_name")), email: String(form.get("email")), groups: wordsOf(form, "groups") });

/**
 * @param {FormData} form
 * @param {object} request
 */
async function invite(form, request) {
  /** @type {{user: string, link: string, expires_at: string, adds_device: boolean}} */
  const invited = await post("user/invite", { ...request, seconds: Number(form.get("seconds")) });
  const use = invited.adds_device ? "They are enrolled already, so it adds a device once their factors match." : "Whoever opens it can enrol under that name.";
  reveal(`Invite for ${invited.user}`, [`Send this link privately. ${use} It expires `, relativeTime(invited.expires_at), "."], invited.link);
}

export const inviteButton = () => button("Invite someone", () => ask({
  heading: "Invite someone", verb: "Make link",
  content: [field("User name", "name", { required: true, hint: "Letters, digits and . _ @ + -" }), ...detailFields({}), lifetime()],
  // The name may be taken, and a blank field must not wipe what that user has.
  submit: (form) => invite(form, { name: form.get("name"), ...Object.fromEntries(Object.entries(detailsOf(form)).filter(([, value]) => value.length > 0)) }),
}), "primary");

/** @param {User} user */
export const askToInviteAgain = ({ name, factors }) => ask({
  heading: `New invite for ${name}`, verb: "Make link", submit: (form) => invite(form, { name }),
  content: [el("p", {}, factors.length > 0 ? "The link adds a device, once their factors match those on file." : "The link lets them enrol."), lifetime()],
});

/**
 * @param {Site} site
 * @param {User} user
 */
export const askToReset = (site, { name }) => ask({
  heading: `Reset ${name}?`, verb: "Reset and make link", danger: true, submit: (form) => invite(form, { name, reset: true }),
  content: [
    el("p", {}, "Their devices, sessions and other invites end now. Whoever opens the link replaces all their factors."),
    warning(name === site.user && "This is you. Copy the link: you will need it to get back in."), lifetime(),
  ],
});

/** @param {string} name */
export const askToWithdraw = (name) => confirmChange({
  heading: `Withdraw the invites of ${name}?`, effect: "All their open links stop working.", verb: "Withdraw", done: `Withdrew the invites of ${name}.`,
}, "user/withdraw-invites", { name });

/** @type {import("./parts.js").Column<Invite>[]} */
export const inviteColumns = [
  ["Purpose", ({ reset }) => (reset ? badge("Replaces factors", "warning") : "Enrol, or add a device")],
  ["Expires", ({ expires_at }) => relativeTime(expires_at)],
];

/** @type {View} */
export async function invites(_site, params, signal) {
  /** @type {import("./parts.js").Column<Invite>[]} */
  const columns = [["User", ({ user }) => userLink(user)], ...inviteColumns, ["", ({ user }) => rowButton("Withdraw", user, () => askToWithdraw(user))]];
  return [
    title("Invites", "Links that have been neither used nor left to expire.", inviteButton()),
    await pagedList({ name: "invites", hint: "user", empty: "No invites are open.", columns }, params, signal),
  ];
}
