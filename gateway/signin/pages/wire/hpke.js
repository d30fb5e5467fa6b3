// The sender's half of RFC 9180 in base mode, for DHKEM(P-256, HKDF-SHA256), HKDF-SHA256 and AES-256-GCM.
// WebCrypto has the primitives, but not HPKE itself.

import { concat, uint16, utf8 } from "./bytes.js";

/** @import { Bytes } from "./bytes.js" */

const curve = { name: "ECDH", namedCurve: "P-256" };
const kemSuite = concat(utf8("KEM"), uint16(0x10));
const hpkeSuite = concat(utf8("HPKE"), uint16(0x10), uint16(1), uint16(2));
const version = utf8("HPKE-v1");
const empty = new Uint8Array(0);
// HKDF's absent salt. WebCrypto refuses an empty HMAC key.
const noSalt = new Uint8Array(32);

/** @param {Bytes} key @param {Bytes} message */
async function hmac(key, message) {
  const imported = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", imported, message));
}

/** @param {Bytes} suite @param {Bytes} salt @param {string} label @param {Bytes} material */
const extract = (suite, salt, label, material) => hmac(salt, concat(version, suite, utf8(label), material));

/**
 * Gives at most one block, 32 bytes.
 * @param {Bytes} suite @param {Bytes} key @param {string} label @param {Bytes} info @param {number} length
 */
const expand = async (suite, key, label, info, length) =>
  (await hmac(key, concat(uint16(length), version, suite, utf8(label), info, [1]))).subarray(0, length);

/**
 * Returns the encapsulated key, followed by the ciphertext.
 * @param {Bytes} recipient an uncompressed point
 * @param {Bytes} info
 * @param {Bytes} plaintext
 */
export async function seal(recipient, info, plaintext) {
  const theirs = await crypto.subtle.importKey("raw", recipient, curve, false, []);
  const ours = await crypto.subtle.generateKey(curve, false, ["deriveBits"]);
  const enc = new Uint8Array(await crypto.subtle.exportKey("raw", ours.publicKey));
  const agreed = new Uint8Array(await crypto.subtle.deriveBits({ name: "ECDH", public: theirs }, ours.privateKey, 256));
  const shared = await expand(kemSuite, await extract(kemSuite, noSalt, "eae_prk", agreed), "shared_secret", concat(enc, recipient), 32);

  const baseMode = [0];
  const context = concat(baseMode, await extract(hpkeSuite, noSalt, "psk_id_hash", empty), await extract(hpkeSuite, noSalt, "info_hash", info));
  const secret = await extract(hpkeSuite, shared, "secret", empty);
  const key = await crypto.subtle.importKey("raw", await expand(hpkeSuite, secret, "key", context, 32), "AES-GCM", false, ["encrypt"]);
  const iv = await expand(hpkeSuite, secret, "base_nonce", context, 12);
  return concat(enc, new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plaintext)));
}
