// What one has entered, its trend, and what the audio model makes of it.

import { asMe, isOpen } from "../account.js";
import { $, dayName, element } from "../page.js";

const TRENDS = {
  worse: "You have more symptoms than in the days before.",
  better: "You have fewer symptoms than in the days before.",
  steady: "Your symptoms are about the same as in the days before.",
};
const KINDS = { pcr: "PCR", antigen: "rapid test" };
const AHEAD = { score: 0, score_day1: 1, score_day2: 2 };

export async function showHistory() {
  const nothing = { check_ins: [], tests: [], recordings: [] };
  const past = isOpen() ? await asMe("GET", "/me/history") : nothing;
  $("trend").textContent = TRENDS[past.trend] ?? "Check in on a few days to see a trend.";

  const rows = [...past.check_ins, ...past.tests, ...past.recordings];
  const days = [...new Set(rows.map((row) => row.day))].sort().reverse();
  $("days").tBodies[0].replaceChildren(...days.map((day) => rowFor(day, past)));
  $("days").hidden = !days.length;

  const forecast = forecastFrom(past.recordings[0] ?? {}, past.baseline);
  $("forecast-days").replaceChildren(...forecast.map((text) => element("li", {}, text)));
  $("forecast").hidden = !forecast.length;
}

function rowFor(day, past) {
  const on = (rows) => rows.filter((row) => row.day === day);
  const boxes = [...$("check-in").elements.symptoms];
  const named = ({ symptoms }) =>
    boxes.filter((box) => symptoms.includes(box.value)).map((box) => box.labels[0].textContent.toLowerCase());
  const entered = [
    ...on(past.check_ins).map((row) => named(row).join(", ") || "no symptoms"),
    ...on(past.tests).map((test) => `${test.verified ? "verified " : ""}${test.result} ${KINDS[test.kind]}`),
    ...on(past.recordings).map(() => "a recording"),
  ];
  const bars = on(past.check_ins).map(({ symptoms }) =>
    element("meter", { max: boxes.length, value: symptoms.length, high: 0.5, optimum: 0, ariaLabel: "Symptoms" }),
  );
  const cells = [element("td", {}, ...bars), element("td", {}, entered.join("; "))];
  return element("tr", {}, element("th", { scope: "row" }, dayName(day)), ...cells);
}

function forecastFrom(recording, baseline) {
  const odds = (probability) => probability / (1 - probability);
  return Object.entries(AHEAD)
    .filter(([name]) => recording[name] != null)
    .map(([name, ahead]) => {
      const ratio = odds(recording[name]) / odds(baseline);
      const words = ratio >= 2 ? "more likely than" : ratio <= 0.5 ? "less likely than" : "about as likely as";
      return `${dayName(Date.parse(recording.day) + ahead * 86_400_000)}: illness is ${words} usual.`;
    });
}
