// The level, the check-in and the recording.

import { account, asMe, isOpen } from "../account.js";
import { keep, kept } from "../kept.js";
import { post } from "../outbox.js";
import { $, dayName, fail, onSubmit, tell } from "../page.js";
import { record } from "../recorder.js";
import { dayOf, now } from "../service.js";

const LEVELS = { unknown: "No level yet", low: "Low risk", raised: "Raised risk", high: "High risk" };
const ticked = () => new FormData($("check-in")).getAll("symptoms");
let recording;

export async function showToday() {
  const last = kept("checkIn");
  for (const box of $("check-in").elements.symptoms) {
    box.checked = last?.day === dayOf(now()) && last.symptoms.includes(box.value);
  }
  nameButton();
  await showLevel();
}

export async function showLevel() {
  $("level").hidden = isOpen();
  if (!isOpen()) {
    const minutes = Math.max(1, Math.ceil((account().opensAt - now()) / 60_000));
    const advice = "This random wait keeps your account apart from your email. You can check in now.";
    $("recording").hidden = true;
    return describe("unknown", `Your account opens within ${minutes} min`, advice, "");
  }
  const me = await asMe("GET", "/me");
  const updated = me.updated ? `Updated on ${dayName(me.updated)}. ` : "";
  describe(me.level, LEVELS[me.level], me.advice, `${updated}Levels change once a day.`);
  $("level").hidden = $("recording").hidden = false;
  $("no-consent").hidden = me.has_model || me.helps_train;
  $("recorder").hidden = !$("no-consent").hidden;
}

function describe(level, name, advice, updated) {
  $("level").dataset.level = level;
  $("level-name").textContent = name;
  $("advice").textContent = advice;
  $("updated").textContent = updated;
}

function nameButton() {
  $("check-in-button").textContent = ticked().length ? "Check in" : "Check in with no symptoms";
}

$("check-in").addEventListener("change", nameButton);

onSubmit("check-in", async () => {
  const checkIn = { day: dayOf(now()), symptoms: ticked() };
  keep("checkIn", checkIn);
  const sent = await post("/check-ins", checkIn);
  const advice = checkIn.symptoms.length ? " While you feel ill, stay at home and take a test." : "";
  tell((sent ? "You have checked in." : "Saved on this phone. It goes as soon as it can.") + advice);
});

$("record").addEventListener("submit", (event) => {
  event.preventDefault();
  if (recording) recording.then((started) => started.stop());
  else recordAndSend().finally(() => (recording = undefined));
});

async function recordAndSend() {
  try {
    recording = record((loudness) => ($("loudness").value = loudness));
    const { sound } = await recording;
    showRecorder("Stop", "Recording…", true);
    const body = await sound;
    showRecorder("Record again", "Checking the sound…");
    const { seconds } = await asMe("PUT", "/recording", body);
    showRecorder("Record again", `Good: ${seconds.toFixed(1)} seconds of clear sound were saved.`);
  } catch (error) {
    showRecorder("Record again", `Not saved. ${error.message}`);
    if (error.status === 401) fail(error);
  }
}

function showRecorder(button, quality, isLive = false) {
  $("record-button").textContent = button;
  $("quality").textContent = quality;
  $("loudness").hidden = !isLive;
}
