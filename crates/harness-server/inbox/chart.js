// Calls over time, as stacked bars.

import { localTime, make } from "./dom.js";

/** @typedef {{ start: string, with_person: number, without_person: number }} Count */

/** So that a short record does not draw one bar as wide as the page. */
const MIN_BARS = 24;

/**
 * @param {Count[]} counts
 * @param {number} stepSeconds
 * @returns {HTMLElement}
 */
export function chart(counts, stepSeconds) {
  const sum = (/** @type {(count: Count) => number} */ of) => counts.reduce((all, it) => all + of(it), 0);
  const [withPerson, without] = [sum((it) => it.with_person), sum((it) => it.without_person)];
  const top = Math.max(1, ...counts.map((it) => it.with_person + it.without_person));
  const missing = Math.max(0, MIN_BARS - counts.length);
  const start = new Date(Date.parse(counts[0]?.start ?? "") - missing * stepSeconds * 1000).toISOString();

  /** @type {(className: string, calls: number) => HTMLElement | false} */
  const part = (className, calls) => {
    const element = make("span", { className });
    element.style.height = `${(100 * calls) / top}%`;
    return calls > 0 && element;
  };
  const bars = counts.map((it) => {
    const title = `${localTime(it.start)}: ${it.without_person} without a person, ${it.with_person} with one`;
    return make("div", { title }, part("with", it.with_person), part("without", it.without_person));
  });
  const share = Math.round((100 * without) / Math.max(1, withPerson + without));
  const summary = `${share}% decided without a person`;
  /** @type {(className: string, text: string) => HTMLElement} */
  const key = (className, text) => make("span", {}, make("i", { className }), text);
  return make(
    "figure",
    { className: "chart" },
    make(
      "figcaption",
      {},
      make("strong", {}, summary),
      key("without", `${without.toLocaleString()} without a person`),
      key("with", `${withPerson.toLocaleString()} with one`),
    ),
    make("p", { className: "axis" }, `${top.toLocaleString()} calls in ${length(stepSeconds)}`),
    make("div", { className: "bars", role: "img", ariaLabel: summary }, ...Array.from({ length: missing }, () => make("div", {})), ...bars),
    make("p", { className: "axis" }, make("span", {}, localTime(start)), make("span", {}, "Now")),
  );
}

/**
 * @param {number} seconds
 * @returns {string}
 */
function length(seconds) {
  /** @type {[number, string][]} */
  const units = [[86400, "day"], [3600, "hour"], [60, "minute"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "second"];
  return (seconds / size).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}
