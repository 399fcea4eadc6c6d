// One's own code, and the codes that one scans.

import { asMe, isOpen } from "../account.js";
import { post } from "../outbox.js";
import { $, fail, go, onSubmit, tell } from "../page.js";
import { now } from "../service.js";

const PLACE_CODE = /^[0-9a-f]{16}$/i;
let scanned, renewal;

export async function showMeet() {
  $("own-code").hidden = true;
  if (!isOpen()) return tell("You get your own code when your account opens. You can scan already.");
  const own = await asMe("GET", "/codes/now");
  $("qr").src = own.qr;
  $("code-text").textContent = own.code;
  $("own-code").hidden = false;
  clearTimeout(renewal);
  const renew = () => $("meet-view").hidden || showMeet().catch(fail);
  renewal = setTimeout(renew, Math.max(Date.parse(own.end) - now(), 5000));
}

export function showScanned(parameters) {
  const [code, place, name] = ["code", "place", "name"].map((key) => parameters.get(key));
  // The time is the scan's, however long Save takes to press.
  scanned = { ...(place ? { place } : { code }), time: new Date(now()).toISOString() };
  $("scanned-title").textContent = place ? `You are at ${name ?? "a place"}` : "You met someone";
  $("how-long").textContent = place ? "How long will you stay?" : "How long will you be together?";
}

onSubmit("typed-code", async (form) => {
  const typed = form.get("code").trim();
  const bare = PLACE_CODE.test(typed) ? { place: typed.toLowerCase() } : { code: typed };
  $("typed-code").reset();
  go(typed.split("#")[1] ?? new URLSearchParams(bare));
});

onSubmit("sighting", async (form) => {
  const sightings = [{ ...scanned, duration: 60 * form.get("minutes") }];
  const sent = await post("/sightings", { sightings });
  go("today", sent ? "The contact is saved." : "Saved on this phone. It goes as soon as it can.");
});
