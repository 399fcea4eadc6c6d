// What this browser keeps. It is read afresh each time, since a scan opens a new tab.

const PREFIX = "forewarn.";

export const kept = (name) => JSON.parse(localStorage.getItem(PREFIX + name));
export const keep = (name, value) => localStorage.setItem(PREFIX + name, JSON.stringify(value));
export const forget = (...names) => names.forEach((name) => localStorage.removeItem(PREFIX + name));
