// The record, with filters and a chart.

import { ask, detail } from "./api.js";
import { chart } from "./chart.js";
import { argumentList, button, fill, localTime, make, notice, prose, select } from "./dom.js";

/**
 * @typedef {{
 *   time: string, scope: string, session: string, tool: string, call: string, decision: string,
 *   arguments: import("./api.js").Argument[], approvers: string[], reason: string, outcome: string | null
 * }} PastCall
 * @typedef {{
 *   calls: PastCall[], next: number | null, counts: import("./chart.js").Count[], step_seconds: number
 * }} History
 */

/** @type {[string, string][]} */
const DECISIONS = [
  ["allow", "Allowed"],
  ["deny", "Denied"],
  ["changed", "Changed"],
  ["pending", "Waiting"],
  ["ask", "Not approved"],
];

/** @returns {HTMLElement} */
export function historyPage() {
  const filters = {
    within_seconds: select([["86400", "Last day"], ["3600", "Last hour"], ["604800", "Last week"], ["2592000", "Last 30 days"]]),
    decision: select([["", "Any"], ...DECISIONS]),
    by_person: select([["", "Either"], ["true", "With a person"], ["false", "Without"]]),
    search: make("input", { type: "search", placeholder: "Tool or name" }),
  };
  const [results, list] = [make("div", {}, "Loading…"), make("ol", { className: "rows" })];
  let latest = 0;

  /** @param {number} [before] */
  async function load(before) {
    const chosen = Object.entries(filters).map(([name, { value }]) => [name, value]);
    const query = new URLSearchParams([...chosen, ["before", `${before ?? ""}`]].filter(([, value]) => value));
    const own = ++latest;
    /** @type {History | string} */
    const page = await ask("GET", `history?${query}`).catch(detail);
    if (own !== latest) return;
    if (typeof page === "string") return fill(results, notice("The history cannot be read", page));
    if (before === undefined) fill(list);
    list.append(...page.calls.map(row));
    if (page.counts.length === 0) return fill(results, notice("No calls", "None in that time matches these filters."));
    const { next } = page;
    fill(results, chart(page.counts, page.step_seconds), list, next !== null && button("Show older", () => void load(next)));
  }

  const form = make(
    "form",
    { className: "choices", role: "search", onchange: () => void load(), onsubmit: (event) => event.preventDefault() },
    make("label", {}, "When", filters.within_seconds),
    make("label", {}, "Decision", filters.decision),
    make("label", {}, "Decided", filters.by_person),
    make("label", {}, "Search", filters.search),
  );
  void load();
  return make("section", {}, make("div", { className: "heading" }, make("h1", {}, "History")), form, results);
}

/**
 * @param {PastCall} call
 * @returns {HTMLElement}
 */
function row(call) {
  const word = DECISIONS.find(([name]) => name === call.decision)?.[1] ?? call.decision;
  const facts = [
    prose(call.reason),
    call.approvers.length > 1 && `Approvers: ${call.approvers.join(", ")}`,
    call.outcome && `Outcome: ${call.outcome}`,
  ];
  return make(
    "li",
    {},
    make(
      "header",
      {},
      make("span", { className: `badge ${call.decision}` }, word),
      make("code", {}, call.call === `Use ${call.tool}` ? call.tool : call.call),
    ),
    call.arguments.length > 0 && argumentList(call.arguments),
    make("p", {}, facts.filter(Boolean).join(" · ")),
    make("p", { className: "who" }, `${localTime(call.time)} · ${call.session} · in ${call.scope}`),
  );
}
