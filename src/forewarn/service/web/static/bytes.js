// Bytes, hex and big integers.

export const randomBytes = (count) => crypto.getRandomValues(new Uint8Array(count));
export const joined = (...parts) => Uint8Array.from(parts.flatMap((part) => [...part]));
export const toHex = (bytes) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
export const fromHex = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
export const toInteger = (bytes) => BigInt(`0x${toHex(bytes)}`);
export const fromInteger = (value, length) => fromHex(value.toString(16).padStart(2 * length, "0"));
