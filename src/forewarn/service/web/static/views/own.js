// Consent, export and deletion.

import { account, asMe, isOpen, leave } from "../account.js";
import { $, element, fail, go, onSubmit, tell } from "../page.js";

export async function showAccount() {
  $("recovery-again").textContent = account().recoveryCode;
  $("account-data").hidden = true;
  if (!isOpen()) return;
  $("helps-train").checked = (await asMe("GET", "/me")).helps_train;
  $("account-data").hidden = false;
}

$("helps-train").addEventListener("change", async ({ target }) => {
  const agrees = target.checked;
  try {
    await asMe("PUT", "/me/consent", { helps_train: agrees });
    tell(agrees ? "Thank you. You can record on the Today page." : "Your recordings will not train a model.");
  } catch (error) {
    target.checked = !agrees;
    fail(error);
  }
});

onSubmit("export", async () => {
  const href = URL.createObjectURL(await asMe("GET", "/me/export"));
  element("a", { href, download: "my-data.zip" }).click();
});

onSubmit("delete", async () => {
  await asMe("DELETE", "/me");
  leave();
  go("join", "Your account and all its data are deleted.");
});
