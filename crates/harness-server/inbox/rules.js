// The rules that people have saved.

import { ask, detail } from "./api.js";
import { argumentList, button, fill, localTime, make, notice } from "./dom.js";

/**
 * @typedef {{
 *   id: string, scope: string, description: string, session: string | null, folder: string | null,
 *   arguments: import("./api.js").Argument[], approver: string | null, saved_at: string | null,
 *   last_used_at: string | null, expires_at: string | null
 * }} SavedRule
 */

/** @returns {HTMLElement} */
export function rulesPage() {
  const results = make("div", {}, "Loading…");
  ask("GET", "rules").then(
    (/** @type {SavedRule[]} */ rules) => {
      const none = notice("No rule is saved", "Choose “Remember…” at a gate, and such calls stop asking.");
      fill(results, rules.length > 0 ? make("ol", { className: "rows" }, ...rules.map(row)) : none);
    },
    (/** @type {unknown} */ error) => fill(results, notice("The rules cannot be read", detail(error))),
  );
  return make("section", {}, make("div", { className: "heading" }, make("h1", {}, "Saved rules")), results);
}

/**
 * @param {SavedRule} rule
 * @returns {HTMLElement}
 */
function row(rule) {
  const fault = make("p", { className: "fault", role: "alert" });
  const remove = button("Remove", () => {
    ask("DELETE", `rules/${rule.id}`).then(
      () => Object.assign(remove, { textContent: "Removed", disabled: true }),
      (/** @type {unknown} */ error) => fill(fault, detail(error)),
    );
  }, "danger");
  const facts = [
    `${rule.session ? "For one session" : "Always"}, in ${rule.folder ?? rule.scope}`,
    `saved by ${rule.approver ?? "a person"}${rule.saved_at ? ` on ${localTime(rule.saved_at)}` : ""}`,
    rule.last_used_at ? `last used ${localTime(rule.last_used_at)}` : "not used since",
    rule.expires_at && `expires ${localTime(rule.expires_at)}`,
  ];
  return make(
    "li",
    {},
    make("header", {}, make("code", {}, rule.description), remove),
    rule.arguments.length > 0 && argumentList(rule.arguments),
    make("p", { className: "who" }, facts.filter(Boolean).join(" · ")),
    fault,
  );
}
