// Which view to show, and the work that goes on behind them.

import { account, leave, openIfDue } from "./account.js";
import { flush, waiting } from "./outbox.js";
import { $, fail, go, tell } from "./page.js";
import { learnAbout } from "./service.js";
import { showHistory } from "./views/history.js";
import { showActivate, showRecovery } from "./views/joining.js";
import { showMeet, showScanned } from "./views/meeting.js";
import { showAccount } from "./views/own.js";
import { showTest } from "./views/result.js";
import { showLevel, showToday } from "./views/today.js";

const TABS = { today: showToday, meet: showMeet, test: showTest, history: showHistory, account: showAccount };
const VIEWS = { ...TABS, join() {}, activate: showActivate, recovery: showRecovery, scanned: showScanned };

// The view's name, and anything to say about coming to it.
function chosen(parameters) {
  const isScan = parameters.has("code") || parameters.has("place");
  if (!account()) {
    if (parameters.has("activate")) return ["activate"];
    return ["join", isScan ? "This browser has no account. Join, or open the code where you joined." : ""];
  }
  if (!account().isSaved) return ["recovery"];
  if (parameters.has("activate")) return ["today", "This browser already has an account."];
  return [isScan ? "scanned" : (Object.keys(TABS).find((tab) => parameters.has(tab)) ?? "today")];
}

async function show(notice) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const [name, remark] = chosen(parameters);
  for (const each of Object.keys(VIEWS)) $(`${each}-view`).hidden = each !== name;
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  $("tabs").hidden = !account()?.isSaved;
  scrollTo(0, 0);
  tell(notice ?? remark);
  $(`${name}-title`).focus({ preventScroll: true });
  await VIEWS[name](parameters);
}

async function keepUp() {
  let pause = 1000;
  try {
    if (await openIfDue()) {
      await flush();
      // Today's ticks must stay as they are, and so must any other form.
      await ({ "#meet": show, "#history": show, "#account": show }[location.hash] ?? showLevel)();
    }
    if (waiting().length) await flush();
    if (waiting().length) pause = 5000;
  } catch (error) {
    pause = 5000;
    if (!error.isPassing) fail(error);
  }
  setTimeout(keepUp, pause);
}

addEventListener("failure", ({ detail: error }) => {
  if (error.status !== 401) return tell("", error.message);
  leave();
  go("join", "This account has moved to another phone, or has been deleted.");
});

if (isSecureContext) {
  addEventListener("hashchange", () => show().catch(fail));
  addEventListener("moved", ({ detail: notice }) => show(notice ?? undefined).catch(fail));
  // A tab left open overnight must not show yesterday's level.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && !$("today-view").hidden && account()) showLevel().catch(fail);
  });
  await learnAbout().catch(fail);
  await show().catch(fail);
  keepUp();
} else {
  tell("", "This app needs HTTPS. Tell the people who run it.");
}
