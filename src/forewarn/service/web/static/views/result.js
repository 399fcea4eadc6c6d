// A test result.

import { asMe, isOpen } from "../account.js";
import { $, go, onSubmit } from "../page.js";
import { dayOf, now } from "../service.js";

export function showTest() {
  const earliest = now() - $("test").dataset.days * 86_400_000;
  Object.assign($("test").elements.day, { value: dayOf(now()), max: dayOf(now()), min: dayOf(earliest) });
}

onSubmit("test", async (form) => {
  if (!isOpen()) throw new Error("Your account is not open yet. Enter the result once it is.");
  const test = { ...Object.fromEntries(form), code: form.get("code").trim() || null };
  await asMe("POST", "/tests", test);
  $("test").reset();
  const saved = `Your ${test.code ? "verified " : ""}result is saved, and counts from the next daily update.`;
  go("today", test.result === "positive" ? `${saved} Stay at home and keep away from others.` : saved);
});
