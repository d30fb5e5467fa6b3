import { el } from "/webui/dom.js";
import { freshly, identify, signIn } from "./identity.js";
import { actions, ask, button, field, form, item, show, submitButton } from "./screen.js";
import { call, currentAccount } from "./wire/api.js";
import { expected } from "./wire/refusal.js";

/** Approves a `sallyport login`. The code is always typed, never taken from a link, which anyone could send. */
export async function terminalPage() {
  const { user } = (await currentAccount()) ?? (await signIn(await identify({}), { title: "Sign in to approve a terminal" }));
  for (let complaint; ; ) {
    const code = await askForCode(complaint);
    try {
      const approve = await askToApprove(user, await call("terminal/show", { code }));
      await freshly(user, () => call("terminal/answer", { code, approve }));
      show(approve
        ? { title: "Your terminal is signed in", emblem: "check", lead: "You can close this tab." }
        : { title: "Declined", emblem: "check", lead: "That terminal was not signed in. If someone sent you the code, tell your administrator." },
      actions(el("a", { class: "button quiet", href: "/account" }, "Your account")));
      return;
    } catch (error) {
      complaint = expected(error, "expired", "cancelled").code === "expired" ? "That code is wrong or has expired. Check it, or start again in the terminal." : undefined;
    }
  }
}

/**
 * @param {string} [complaint]
 * @returns {Promise<string>}
 */
function askForCode(complaint) {
  const code = el("input", { class: "code", required: true, maxlength: 32, autocomplete: "off", autocapitalize: "characters", spellcheck: "false", "data-focus": true });
  return ask({ title: "Sign in a terminal", emblem: "terminal", lead: "Type the code that your own terminal shows.", complaint }, (answer) => [
    form(() => answer(code.value.trim()), field("Code from the terminal", code), actions(submitButton("Continue"))),
  ]);
}

/**
 * @param {string} user
 * @param {{name?: string, address: string}} asker
 * @returns {Promise<boolean>}
 */
function askToApprove(user, { name, address }) {
  return ask({ title: "Is this your terminal?", lead: `It will be able to use your services as ${user}.` }, (answer) => [
    el("ul", { class: "list" }, item("terminal", name ? `Calls itself “${name}”` : "An unnamed machine", `Asking from ${address}`)),
    el("p", { class: "notice warning" }, el("strong", {}, "Did someone send you this code? Decline. "),
      "Approving would let them in as you. No administrator will ever ask you to."),
    actions(button("Yes, approve it", () => answer(true), "primary"), button("Decline", () => answer(false))),
  ]);
}
