// Advice on the camera's picture. It never blocks a photo: only the gateway judges one.

/** @import { Picture } from "./picture.js" */

// In levels of brightness, from 0 to 255. Darkness is judged by the highlights, so that dark skin in fair light passes.
const leastContrast = 6;
const darkestHighlight = 48;
const brightestMiddle = 240;
const backlight = { face: 80, behind: 200 };
const mostChange = 10;

/** @param {number[]} levels @param {number} fraction */
const quantile = (levels, fraction) => Uint8Array.from(levels).sort()[Math.floor(fraction * (levels.length - 1))];

/**
 * Returns the brightness of the pixels in the middle of the guide, and of those well outside it.
 * @param {Picture} picture
 */
function regions({ width, height, rgba }) {
  const [face, behind] = /** @type {number[][]} */ ([[], []]);
  for (let i = 0; i < width * height; i++) {
    const distance = Math.hypot((i % width) / width - 0.5, Math.floor(i / width) / height - 0.5);
    const level = 0.299 * rgba[4 * i] + 0.587 * rgba[4 * i + 1] + 0.114 * rgba[4 * i + 2];
    if (distance < 0.25) face.push(level);
    if (distance > 0.45) behind.push(level);
  }
  return { face, behind };
}

/**
 * Returns what would make the picture better, or "".
 * @param {Picture} now
 * @param {Picture} before a moment ago, at the same size
 */
export function advise(now, before) {
  const { face, behind } = regions(now);
  const highlight = quantile(face, 0.95);
  if (highlight < darkestHighlight) return "Too dark. Uncover the camera, or add light.";
  if (quantile(face, 0.5) > brightestMiddle) return "Too bright. Move out of direct light.";
  if (highlight - quantile(face, 0.05) < leastContrast) return "Nobody in view. Face the camera.";
  if (highlight < backlight.face && quantile(behind, 0.5) > backlight.behind) return "The light is behind you. Turn towards it.";
  const change = regions(before).face.reduce((sum, level, i) => sum + Math.abs(level - face[i]), 0) / face.length;
  return change > mostChange ? "Hold still." : "";
}
