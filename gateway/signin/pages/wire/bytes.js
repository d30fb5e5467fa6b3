/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

/** @param {string} text */
export const utf8 = (text) => new TextEncoder().encode(text);

/** @param {Bytes} bytes */
export const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));

/** @param {Bytes} bytes */
export const base64 = (bytes) => btoa(String.fromCharCode(...bytes));

/** @param {Bytes} bytes */
export const base64url = (bytes) => base64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** @param {string} text */
export const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

/** @param {Bytes} bytes */
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {number} value */
export const uint16 = (value) => [(value >>> 8) & 0xff, value & 0xff];

/** @param {number} value */
export const uint32 = (value) => [...uint16(value >>> 16), ...uint16(value)];

/** @param {...ArrayLike<number>} pieces */
export function concat(...pieces) {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}

/** @param {number} length */
export function random(length) {
  const mostPerCall = 65536;
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at += mostPerCall) crypto.getRandomValues(bytes.subarray(at, at + mostPerCall));
  return bytes;
}
