// Calls to the service, and its clock.

import { keep, kept } from "./kept.js";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  // Whether the same request may work later.
  get isPassing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

// A secret is sent only when given, so that nothing about an address ever travels with one.
export async function call(method, path, { body, secret } = {}) {
  const headers = secret ? { Authorization: `Bearer ${secret}` } : {};
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response, content;
  try {
    const signal = AbortSignal.timeout(30_000);
    response = await fetch(`/api${path}`, { method, headers, body, signal, credentials: "omit" });
    const isJson = response.headers.get("Content-Type") === "application/json" && response.status !== 204;
    content = await (isJson ? response.json() : response.blob());
  } catch {
    throw new Refusal(0, "There is no connection. Try again in a moment.");
  }
  if (!response.ok) throw new Refusal(response.status, content.detail ?? "The service is not answering.");
  return content;
}

export async function learnAbout() {
  const about = await call("GET", "/about");
  keep("about", { timezone: about.timezone, ahead: about.now * 1000 - Date.now() });
  return about;
}

export const now = () => Date.now() + (kept("about")?.ahead ?? 0);

// In the community's time zone, as 2026-01-31.
export function dayOf(time) {
  return new Date(time).toLocaleDateString("sv-SE", { timeZone: kept("about")?.timezone });
}
