// Check-ins and scans wait here until the account is open and the service answers.
// Each may be sent twice, and makes no duplicate.

import { asMe, isOpen } from "./account.js";
import { keep, kept } from "./kept.js";

export const waiting = () => kept("outbox") ?? [];

// Resolves to whether it went at once.
export async function post(path, body) {
  keep("outbox", [...waiting(), { path, body }]);
  await flush();
  return !waiting().length;
}

export const flush = () => navigator.locks.request("outbox", sendAll);

async function sendAll() {
  const problems = [];
  while (isOpen() && waiting().length) {
    const [{ path, body }] = waiting();
    try {
      problems.push(...Object.values((await asMe("POST", path, body)).refused ?? {}));
    } catch (error) {
      if (error.isPassing) break;
      if (error.status === 401) throw error;
      problems.push(error.message);
    }
    keep("outbox", waiting().slice(1));
  }
  if (problems.length) throw new Error(problems.join(" "));
}
