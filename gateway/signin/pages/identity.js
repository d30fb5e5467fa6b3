// Proving who you are with this browser's key, for every page that needs it.

import { covers, factorList, mixChooser, storageNotice } from "./factors.js";
import { gather } from "./gather.js";
import { actions, ask, button } from "./screen.js";
import { currentAccount, submit } from "./wire/api.js";
import { saveKey, savedKeys } from "./wire/keys.js";
import { Refusal, expected } from "./wire/refusal.js";

/** @import { Account, Factor, Plan } from "./wire/api.js" */
/** @import { DeviceKey } from "./wire/keys.js" */
/** @typedef {{key: DeviceKey, plan: Plan, route?: string}} Identity */

/** Tells this browser's other tabs of a sign-in. */
export const signIns = new BroadcastChannel("sallyport-sign-ins");

/**
 * Finds the first key that the gateway knows. A newer one may be from an enrolment that never finished.
 * @param {{route?: string, user?: string}} wanted
 * @returns {Promise<Identity>}
 */
export async function identify({ route, user }) {
  let refusal = new Refusal({ error: "no_key" });
  for (const key of await savedKeys()) {
    if (user && key.user !== user) continue;
    try {
      return { key, route, plan: await submit(key, { action: "plan", route }) };
    } catch (error) {
      refusal = expected(error, "unknown_device", "other_gateway");
    }
  }
  throw refusal;
}

/**
 * Offers the other people who have a key in this browser.
 * @param {string} [shown] whose name is on the screen; by default the last to sign in
 */
export async function otherPeople(shown) {
  const keys = await savedKeys();
  const others = keys.filter((key, i) => key.user !== (shown ?? keys[0].user) && keys.findIndex(({ user }) => user === key.user) === i);
  return others.map((key) => button(`Sign in as ${key.user} instead`, () => saveKey(key).then(() => location.reload()), "quiet"));
}

/**
 * @param {Identity} identity
 * @param {Factor[]} factors
 */
async function prove({ key, route }, factors) {
  await gather({
    key, factors, enrolling: false,
    send: (uploads) => submit(key, { action: "sign-in", session: "cookie" }, uploads),
    mayRetry: () => submit(key, { action: "plan", route }),
  });
  await saveKey(key);
  const account = await currentAccount();
  if (!account) throw new Refusal({ error: "no_cookies" });
  signIns.postMessage(key.user);
  return account;
}

/**
 * Signs in, or proves what the session lacks.
 * @param {Identity} identity
 * @param {{title: string, lead?: string, anyMix?: boolean}} wording anyMix offers less than everything
 * @returns {Promise<Account>}
 */
export async function signIn(identity, { title, lead, anyMix }) {
  const { plan } = identity;
  const mixes = anyMix ? plan.mixes.filter((mix) => covers(plan.enrolled, mix)) : [];
  const others = await otherPeople(plan.user);
  for (;;) {
    let chosen = plan.need;
    signIns.onmessage = () => location.reload();
    await ask({ title, lead: `${lead ?? "Welcome back"}, ${plan.display_name || plan.user}.` }, (start) => [
      mixChooser(plan.need, mixes, plan.apps, (mix) => (chosen = mix)),
      actions(button("Continue", start, "primary"), ...others),
    ]);
    signIns.onmessage = null;
    try {
      return await prove(identity, chosen);
    } catch (error) {
      expected(error, "cancelled");
    }
  }
}

/** @param {string} user */
async function confirmIdentity(user) {
  const identity = await identify({ user });
  await ask({ title: "Confirm that it’s you", lead: "This change needs a sign-in from the last few minutes." }, (start, cancel) => [
    factorList(identity.plan.need),
    actions(button("Continue", start, "primary"), button("Cancel", cancel, "quiet")),
  ]);
  await prove(identity, identity.plan.need);
}

/**
 * Makes a change, first asking for a new sign-in if the gateway wants one.
 * @template T
 * @param {string} user
 * @param {() => Promise<T>} change
 */
export async function freshly(user, change) {
  try {
    return await change();
  } catch (error) {
    expected(error, "not_fresh");
  }
  await confirmIdentity(user);
  return change();
}

/**
 * Adds factors, or replaces their samples.
 * @param {string} user
 * @param {Factor[]} factors
 * @param {{title: string, lead: string}} heading
 */
export async function enrolMore(user, factors, heading) {
  await ask(heading, (agree, cancel) => [
    factorList(factors), storageNotice(factors),
    actions(button("Agree and continue", agree, "primary"), button("Cancel", cancel, "quiet")),
  ]);
  if (!(await currentAccount())?.fresh) await confirmIdentity(user);
  const { key } = await identify({ user });
  await gather({ key, factors, enrolling: true, send: (uploads) => freshly(user, () => submit(key, { action: "renew", session: "cookie" }, uploads)) });
}
