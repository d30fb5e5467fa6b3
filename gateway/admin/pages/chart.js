import { el, fill } from "/webui/dom.js";
import { count, muted, section } from "./parts.js";

/** @import { Period } from "./types.js" */
/** @typedef {{name: string, colour: string, of: (period: Period) => number}} Series */

/**
 * Returns a round number that is at least most, and whose half is whole.
 * @param {number} most
 */
function scaleFor(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
}

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * Stacked bars. The legend gives the totals, or the period under the pointer or chosen with the arrow keys.
 * @param {string} heading
 * @param {Period[]} periods
 * @param {Series[]} series
 * @param {string} total names the whole span
 */
export function chart(heading, periods, series, total) {
  const last = periods.length - 1;
  const step = Date.parse(periods[1].start) - Date.parse(periods[0].start);
  const clock = new Intl.DateTimeFormat([], { timeStyle: "short" });
  const date = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });
  const both = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  const long = step > 3600_000;
  const top = scaleFor(Math.max(...periods.map((period) => sum(series.map(({ of }) => of(period))))));

  /**
   * @param {"span" | "i"} tag
   * @param {Series} one
   */
  function painted(tag, one) {
    const element = el(tag);
    element.style.color = `var(--${one.colour})`;
    return element;
  }
  const columns = periods.map((period, i) => el("div", { onpointerenter: () => choose(i) }, series.filter(({ of }) => of(period) > 0).map((one) => {
    const bar = painted("span", one);
    bar.style.height = `${(100 * one.of(period)) / top}%`;
    return bar;
  })));
  const when = muted();
  when.classList.add("small");
  const legend = el("ul", { class: "legend" });
  const bars = el("div", { class: "bars", role: "slider", tabindex: 0, "aria-label": `${heading} by period`, "aria-valuemin": 0, "aria-valuemax": last }, columns);

  /** @param {number} [chosen] */
  function choose(chosen) {
    const shown = chosen === undefined ? periods : [periods[chosen]];
    const start = Date.parse(shown[0].start);
    const values = series.map(({ of }) => count(sum(shown.map(of))));
    columns.forEach((column, i) => column.classList.toggle("chosen", i === chosen));
    when.textContent = chosen === undefined ? total : `${(long ? both : clock).format(start)} – ${clock.format(start + step)}`;
    fill(legend, series.map((one, i) => el("li", {}, painted("i", one), muted(one.name), " ", el("strong", {}, values[i]))));
    bars.setAttribute("aria-valuenow", String(chosen ?? last));
    bars.setAttribute("aria-valuetext", `${when.textContent}: ${series.map(({ name }, i) => `${name} ${values[i]}`).join(", ")}`);
  }
  bars.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && choose());
  bars.addEventListener("blur", () => choose());
  bars.addEventListener("keydown", (event) => {
    const now = Number(bars.getAttribute("aria-valuenow"));
    const to = { ArrowLeft: now - 1, ArrowDown: now - 1, ArrowRight: now + 1, ArrowUp: now + 1, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    choose(Math.min(Math.max(to, 0), last));
  });
  choose();

  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const times = [0, periods.length / 2].map((i) => (long ? date : clock).format(Date.parse(periods[i].start)));
  return section(heading, [
    el("div", { class: "chart" },
      el("div", { class: "scale", "aria-hidden": "true" }, [top, top / 2, 0].map((mark) => el("span", {}, compact.format(mark)))),
      bars,
      el("div", { class: "times", "aria-hidden": "true" }, [...times, "now"].map((text) => el("span", {}, text)))),
    legend,
  ], when);
}
