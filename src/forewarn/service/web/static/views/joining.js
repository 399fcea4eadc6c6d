// Sign-up, activation and the recovery code.

import { account, activate, change, recover } from "../account.js";
import { $, go, onSubmit, tell } from "../page.js";
import { call } from "../service.js";

let link;

export function showActivate(parameters) {
  link = parameters.get("activate");
}

export function showRecovery() {
  $("recovery-code").textContent = account().recoveryCode;
}

onSubmit("sign-up", async (form) => {
  const reply = await call("POST", "/sign-up", { body: { email: form.get("email") } });
  $("sign-up").reset();
  tell(`${reply.detail} Open it on your phone.`);
});

// It takes a press, so a mail scanner that opens the link spends nothing.
onSubmit("confirm", async () => {
  await activate(link);
  go("today");
});

onSubmit("saved", async () => {
  change({ isSaved: true });
  go("today");
});

onSubmit("recover", async (form) => {
  await recover(form.get("code").trim());
  $("recover").reset();
  go("today", "Your account is here now, and on no other phone.");
});
