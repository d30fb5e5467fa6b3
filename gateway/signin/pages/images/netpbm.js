import { checkSize } from "./picture.js";

/** @param {number} byte */
const isDigit = (byte) => byte >= 0x30 && byte <= 0x39;

/**
 * Decodes PGM and PPM, raw or plain.
 * @param {import("../wire/bytes.js").Bytes} bytes
 */
export function decodeNetpbm(bytes) {
  const [space, hash, lineFeed, carriageReturn] = [0x20, 0x23, 0x0a, 0x0d];
  let at = 2;
  function number() {
    for (let comment = false; at < bytes.length && (comment || bytes[at] <= space || bytes[at] === hash); at++) {
      comment = bytes[at] === hash || (comment && bytes[at] !== lineFeed && bytes[at] !== carriageReturn);
    }
    if (!isDigit(bytes[at])) throw new RangeError("no number");
    let value = 0;
    while (isDigit(bytes[at])) value = 10 * value + bytes[at++] - 0x30;
    return value;
  }

  const kind = String.fromCharCode(bytes[1]);
  const [plain, colour] = ["23".includes(kind), "36".includes(kind)];
  const [width, height, white] = [number(), number(), number()];
  checkSize(width, height);
  const wide = !plain && white > 0xff;
  const length = width * height * (colour ? 3 : 1) * (wide ? 2 : 1);
  // One byte ends the header, unless the file was written in text mode on Windows.
  at += bytes[at] === carriageReturn && bytes[at + 1] === lineFeed && bytes.length - at - 2 === length ? 2 : 1;
  if (white < 1 || white > 0xffff || bytes.length - at < length) throw new RangeError("too few samples");

  const raw = wide ? () => (bytes[at++] << 8) | bytes[at++] : () => bytes[at++];
  const next = plain ? number : raw;
  const image = new ImageData(width, height);
  const { data } = image;
  for (let i = 0; i < data.length; i += 4) {
    data[i] = (next() * 0xff) / white;
    data[i + 1] = colour ? (next() * 0xff) / white : data[i];
    data[i + 2] = colour ? (next() * 0xff) / white : data[i];
    data[i + 3] = 0xff;
  }
  return image;
}
