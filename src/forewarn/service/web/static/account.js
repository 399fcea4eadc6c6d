// From an activation link to an anonymous account. Each step is saved before it is sent,
// so a lost reply or a closed tab can be taken up again.

import { blind, finalize } from "./blind.js";
import { fromHex, randomBytes, toHex, toInteger } from "./bytes.js";
import { forget, keep, kept } from "./kept.js";
import { call, learnAbout, now } from "./service.js";

const ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

// {secret, recoveryCode, isSaved}, and while it waits, {ticket: {token, signature}, opensAt}.
export const account = () => kept("account");
export const isOpen = () => Boolean(account() && !account().ticket);
export const asMe = (method, path, body) => call(method, path, { body, secret: account().secret });
export const change = (changes) => keep("account", { ...account(), ...changes });
export const leave = () => forget("account", "outbox", "checkIn");

export const activate = (link) => navigator.locks.request("account", () => confirm(link));

async function confirm(link) {
  if (account()) throw new Error("This browser already has an account.");
  const about = await learnAbout();
  const key = { n: BigInt(`0x${about.modulus}`), e: BigInt(about.exponent) };
  const attempt = `attempt.${link.split(".")[0]}`;
  if (!kept(attempt)) {
    const token = randomBytes(64);
    const { blinded, inverse } = await blind(key, token);
    keep(attempt, { token: toHex(token), blinded: toHex(blinded), inverse: String(inverse) });
  }
  const { token, blinded, inverse } = kept(attempt);
  const reply = await call("POST", "/confirm", { body: { link, blinded } });
  const signature = await finalize(key, fromHex(token), fromHex(reply.blind_signature), BigInt(inverse));
  // The wait keeps the time of this request from pointing to the account.
  const wait = (Number(toInteger(randomBytes(4))) / 2 ** 32) * about.longest_wait * 1000;
  const ticket = { token, signature: toHex(signature) };
  keep("account", { secret: newSecret(), recoveryCode: newRecoveryCode(), ticket, opensAt: now() + wait });
  forget(attempt);
  navigator.storage?.persist?.();
}

export async function openIfDue() {
  const { ticket, opensAt, secret, recoveryCode } = account() ?? {};
  if (!ticket || now() < opensAt) return false;
  try {
    await call("POST", "/redeem", { body: { ...ticket, secret, recovery_code: recoveryCode } });
  } catch (error) {
    if (error.status !== 409) throw error; // Only this browser has the token, so it was ours.
  }
  change({ ticket: undefined, opensAt: undefined });
  return true;
}

export async function recover(recoveryCode) {
  const secret = newSecret();
  await call("POST", "/recover", { body: { recovery_code: recoveryCode, secret } });
  keep("account", { secret, recoveryCode, isSaved: true });
}

function newSecret() {
  return toHex(randomBytes(32));
}

function newRecoveryCode() {
  const letters = [...randomBytes(25)].map((byte) => ALPHABET[byte % 32]).join("");
  return letters.match(/.{5}/g).join("-");
}
