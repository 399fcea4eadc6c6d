// The few things that every view does to the page. Text is only ever set as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function tell(notice = "", problem = "") {
  $("notice").textContent = notice;
  $("problem").textContent = problem;
  if (notice || problem) scrollTo(0, 0);
}

// A failure goes to main.js, which alone knows what to do about a lost account.
export const fail = (error) => dispatchEvent(new CustomEvent("failure", { detail: error }));

// Go to a view, leaving no trace of this one in the history. Then show the notice.
export function go(view, notice) {
  history.replaceState(null, "", `#${view}`);
  dispatchEvent(new CustomEvent("moved", { detail: notice }));
}

export function onSubmit(id, action) {
  $(id).addEventListener("submit", async (event) => {
    event.preventDefault();
    if ($(id).ariaBusy === "true") return;
    $(id).ariaBusy = "true";
    tell();
    await action(new FormData($(id))).catch(fail);
    $(id).ariaBusy = "false";
  });
}

export function dayName(day) {
  return new Date(day).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
}
