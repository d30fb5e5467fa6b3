import assert from "node:assert/strict";
import { go, look, withBrowser } from "../../../internal/browsertest/browser.js";
import { address, choosePassword, enter, giveFiles, heading, password, press, scans } from "../../signin/pagetest/testdata/person.js";

/** @import { Page } from "../../../internal/browsertest/browser.js" */

await withBrowser(async (newProfile) => {
  const page = await newProfile();
  await page.goto(await go("invite"));
  await press(page, "Agree and continue");
  await giveFiles(page, "fingerprint", await scans(1, "fingerprint", 0, 1, 2));
  await choosePassword(page);
  await page.getByRole("link", { name: "admin-console" }).waitFor();
  await page.goto(address("admin", "/#/invites"));

  /** Returns the tab that signs in. @param {string} name */
  async function invite(name) {
    await go("age");
    await press(page, "Invite someone");
    await page.getByLabel("User name").fill(name);
    await page.getByLabel("Email").fill(`${name}@app.test`);
    await press(page, "Make link");
    await page.getByText("needs a sign-in").waitFor();
    await look(page, "not-fresh");
    const [tab] = await Promise.all([page.context().waitForEvent("page"), page.keyboard.press("Enter")]);
    await heading(tab, "Confirm that it’s you");
    return tab;
  }
  /** @param {Page} tab */
  async function signIn(tab) {
    await look(tab, "console-confirm");
    await press(tab, "Continue");
    await giveFiles(tab, "fingerprint", await scans(1, "fingerprint", 3));
    await Promise.all([tab.waitForEvent("close"), enter(tab, "Password", password)]);
  }

  const abandoned = await invite("eve");
  await press(page, "Cancel");
  await signIn(abandoned);

  // With its cookie gone, the sign-in host begins a new session, which the console's host must be handed.
  await page.context().clearCookies({ domain: "localhost" });
  await signIn(await invite("bob"));
  assert.match(await page.locator("dialog pre").innerText(), /\/enroll#./);
});
