// The client's half of RSA blind signatures (RFC 9474), as RSABSSA-SHA384-PSS-Randomized.
// A key is {n, e}, as big integers.

import { fromInteger, joined, randomBytes, toInteger } from "./bytes.js";

const HASH_BYTES = 48;

const sha384 = async (...parts) => new Uint8Array(await crypto.subtle.digest("SHA-384", joined(...parts)));
const bitsOf = (value) => value.toString(2).length;
const sizeOf = (value) => Math.ceil(bitsOf(value) / 8);

// `message` begins with 32 random bytes. Only test vectors give a salt and a factor.
export async function blind(key, message, salt = randomBytes(HASH_BYTES), factor = randomUnit(key)) {
  const encoded = await pssEncoded(message, salt, bitsOf(key.n) - 1);
  inverseOf(encoded, key.n); // A common factor would show through the blinding.
  const blinded = fromInteger((encoded * power(factor, key.e, key.n)) % key.n, sizeOf(key.n));
  return { blinded, inverse: inverseOf(factor, key.n) };
}

export async function finalize(key, message, blindSignature, inverse, saltLength = HASH_BYTES) {
  const signature = fromInteger((toInteger(blindSignature) * inverse) % key.n, sizeOf(key.n));
  const algorithm = { name: "RSA-PSS", hash: "SHA-384", saltLength };
  const jwk = { kty: "RSA", n: base64Url(key.n), e: base64Url(key.e) };
  const publicKey = await crypto.subtle.importKey("jwk", jwk, algorithm, false, ["verify"]);
  if (!(await crypto.subtle.verify(algorithm, publicKey, signature, message))) {
    throw new Error("The service's signature is not valid.");
  }
  return signature;
}

async function pssEncoded(message, salt, bits) {
  const digest = await sha384(new Uint8Array(8), await sha384(message), salt);
  const length = Math.ceil(bits / 8) - HASH_BYTES - 1;
  let mask = [];
  for (let block = 0n; mask.length < length; block++) {
    mask = joined(mask, await sha384(digest, fromInteger(block, 4)));
  }
  const masked = toInteger(joined([1], salt)) ^ toInteger(mask.slice(0, length));
  return BigInt.asUintN(bits, toInteger(joined(fromInteger(masked, length), digest, [0xbc])));
}

function randomUnit(key) {
  for (;;) {
    const value = BigInt.asUintN(bitsOf(key.n), toInteger(randomBytes(sizeOf(key.n))));
    if (value > 0n && value < key.n) return value;
  }
}

function power(base, exponent, modulus) {
  let result = 1n;
  for (const bit of exponent.toString(2)) {
    result = (result * result * (bit === "1" ? base : 1n)) % modulus;
  }
  return result;
}

function inverseOf(value, modulus) {
  let [rest, next, factor, nextFactor] = [modulus, value, 0n, 1n];
  while (next) {
    const times = rest / next;
    [rest, next, factor, nextFactor] = [next, rest - times * next, nextFactor, factor - times * nextFactor];
  }
  if (rest !== 1n) throw new Error("The service's key is not an RSA key.");
  return (factor + modulus) % modulus;
}

function base64Url(value) {
  const text = btoa(String.fromCharCode(...fromInteger(value, sizeOf(value))));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
