// An invite is kept for this tab alone, out of the address bar and so out of screenshots and bookmarks.

import { Refusal } from "./wire/refusal.js";

const inviteItem = "sallyport-invite";
const destinationItem = "sallyport-destination";

/** @param {string} fragment with its # */
function parse(fragment) {
  const [, secret, fingerprint] = /^#([^.]+)\.([\w-]{22})(?![\w-])/.exec(fragment) ?? [];
  return secret ? { secret, fingerprint } : undefined;
}

/** Returns the invite that this tab was opened with, or nothing if there was none or it has been used here. */
export function takeInvite() {
  if (location.hash) {
    try {
      sessionStorage.setItem(inviteItem, location.hash);
    } catch {
      throw new Refusal({ error: "no_storage" });
    }
    history.replaceState(null, "", location.pathname);
  }
  const fragment = sessionStorage.getItem(inviteItem);
  if (fragment && !parse(fragment)) throw new Refusal({ error: "broken_invite" });
  return parse(fragment ?? "");
}

/**
 * Opens a pasted link, and remembers the page that the person was trying to reach.
 * @param {string} link
 * @returns {boolean} false if it is not an invite to this gateway
 */
export function openInvite(link) {
  const url = URL.canParse(link) ? new URL(link) : undefined;
  if (url?.origin !== location.origin || !parse(url.hash)) return false;
  sessionStorage.setItem(inviteItem, url.hash);
  sessionStorage.setItem(destinationItem, location.pathname === "/enroll" ? "" : location.href);
  location.assign("/enroll");
  return true;
}

/** Forgets the used invite, and returns the page that was asked for before it, if any. */
export function finishInvite() {
  const destination = sessionStorage.getItem(destinationItem);
  sessionStorage.removeItem(inviteItem);
  sessionStorage.removeItem(destinationItem);
  return destination;
}
