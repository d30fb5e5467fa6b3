import { el } from "/webui/dom.js";
import { advise } from "../images/advice.js";
import { whileShown } from "../screen.js";

/** @import { Camera } from "../images/camera.js" */

const glanceSide = 48;
const glanceInterval = 400;

/**
 * The camera's preview, with a guide and a line of advice.
 * @param {Camera} camera
 */
export function viewfinder(camera) {
  const caption = el("p", { role: "status" }, "Allow the camera when your browser asks.");
  const element = el("div", { class: "viewfinder" }, camera.video, el("div", { class: "guide" }), caption);
  let advising = true;

  /** @param {string} text @param {boolean} good */
  function say(text, good) {
    if (caption.textContent !== text) caption.textContent = text;
    element.classList.toggle("good", good);
  }

  return {
    element,
    /**
     * Replaces the advice from now on.
     * @param {string} text @param {boolean} [good]
     */
    announce(text, good = true) {
      advising = false;
      say(text, good);
    },
    /**
     * Starts the camera, and gives advice until the screen is left.
     * @param {AbortSignal} left
     * @param {(error: unknown) => void} fail called if the camera stops
     */
    async start(left, fail) {
      await camera.start();
      let before = camera.take(glanceSide);
      let lastAdvice = advise(before, before);
      const glance = () => {
        const now = camera.take(glanceSide);
        const advice = advise(now, before);
        // Only advice that holds twice is shown, or a screen reader would never finish a sentence.
        if (advice === lastAdvice) say(advice || "Fit your face in the oval.", !advice);
        [before, lastAdvice] = [now, advice];
      };
      glance();
      whileShown(left, glanceInterval, () => {
        try {
          if (advising) glance();
        } catch (error) {
          fail(error);
        }
      });
    },
  };
}
