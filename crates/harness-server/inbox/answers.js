// The buttons under a gate, and the forms for the answers that need more than a click.

import { button, fill, make, select } from "./dom.js";

/**
 * @typedef {import("./api.js").Gate} Gate
 * @typedef {(json: string) => void} Send
 * @typedef {{ fields: import("./dom.js").Child[], action: string, read: () => string }} Form
 */

/**
 * @param {Gate} gate
 * @param {Send} send
 * @param {(fault: string) => void} complain
 * @returns {{ controls: HTMLFieldSetElement, approve: HTMLButtonElement }}
 */
export function answers(gate, send, complain) {
  const controls = make("fieldset", { ariaLabel: "Answer" });
  /** @type {(label: string, form: () => Form, className?: string) => HTMLButtonElement} */
  const opener = (label, form, className = "") => {
    const opens = button(label, () => open(form(), opens), className);
    return opens;
  };
  /** @type {(form: Form, opens: HTMLElement) => void} */
  const open = ({ fields, action, read }, opens) => {
    const close = () => {
      fill(controls, buttons);
      opens.focus();
    };
    const className = opens.className || "primary";
    const row = make("div", { className: "buttons" }, make("button", { className }, action), button("Cancel", close));
    const form = make("form", {}, ...fields, row);
    form.onkeydown = (event) => void (event.key === "Escape" && close());
    form.onsubmit = (event) => {
      event.preventDefault();
      try {
        send(read());
      } catch (error) {
        complain(error instanceof Error ? error.message : "It cannot be sent.");
      }
    };
    fill(controls, form);
    form.querySelector("textarea, select")?.closest("label")?.control?.focus();
  };

  const approve = button("Approve once", () => send('{"choice":"approve_once"}'), "primary");
  const canChange = gate.choices.includes("approve_with_changes") && gate.arguments.length > 0;
  const buttons = make(
    "div",
    { className: "buttons" },
    approve,
    gate.choices.includes("approve_always") && opener("Remember…", () => saving(gate)),
    canChange && opener("Change…", () => changing(gate)),
    opener("Deny…", denying, "danger"),
  );
  fill(controls, buttons);
  return { controls, approve };
}

/** @returns {Form} */
function denying() {
  const feedback = make("textarea", { rows: 2, maxLength: 1000 });
  return {
    fields: [make("label", {}, "What should the agent do instead? (optional)", feedback)],
    action: "Deny",
    read: () => JSON.stringify({ choice: "deny", feedback: feedback.value.trim() || undefined }),
  };
}

/**
 * @param {Gate} gate
 * @returns {Form}
 */
function saving(gate) {
  const choice = select([["approve_for_session", "In this session"], ["approve_always", "Always"]]);
  const reach = select([["", "These exact arguments"], ["any", "Any arguments"]]);
  const life = select([["", "Never"], ["86400", "In a day"], ["604800", "In a week"], ["2592000", "In 30 days"]]);
  const rules = make("ul", { className: "saved", ariaLive: "polite" });
  const show = () => {
    const saved = reach.value ? gate.saves_for_any_arguments : gate.saves;
    fill(rules, ...saved.map((rule) => make("li", {}, rule)));
  };
  reach.onchange = show;
  show();
  const choices = make(
    "div",
    { className: "choices" },
    make("label", {}, "Allow", choice),
    gate.saves_for_any_arguments.length > 0 && make("label", {}, "With", reach),
    make("label", {}, "Expires", life),
  );
  return {
    fields: [choices, make("p", {}, "This rule is saved, and calls that it covers will not ask again:"), rules],
    action: "Approve and save",
    read: () =>
      JSON.stringify({
        choice: choice.value,
        any_arguments: reach.value !== "",
        expires_in_seconds: Number(life.value) || undefined,
      }),
  };
}

/**
 * @param {Gate} gate
 * @returns {Form}
 */
function changing(gate) {
  // With some arguments unseen only a patch can be sent, which merges an object and does not replace it.
  const seesAll = gate.left_out.length === 0;
  const editors = gate.arguments.map(({ name, json }) => {
    const isText = json.startsWith('"');
    const editor = make("textarea", { value: isText ? String(JSON.parse(json)) : json, spellcheck: false });
    editor.rows = Math.min(editor.value.split("\n").length, 10);
    editor.readOnly = !seesAll && json.startsWith("{");
    return { name, json, isText, editor, before: editor.value };
  });
  const read = () => {
    const changed = editors.filter(({ editor, before }) => editor.value !== before);
    if (changed.length === 0) throw new Error("Nothing is changed.");
    // What is sent is kept in the store, so all is sent only where a patch would mean something else.
    const isWhole = seesAll && changed.some(({ isText, editor }) => !isText && /^\s*(\{|null)/.test(editor.value));
    const pairs = (isWhole ? editors : changed).map(({ name, json, isText, editor, before }) => {
      const edited = isText ? JSON.stringify(editor.value) : checked(name, editor.value);
      return `${JSON.stringify(name)}:${editor.value === before ? json : edited}`;
    });
    return `{"choice":"approve_with_changes","${isWhole ? "arguments" : "changes"}":{${pairs.join()}}}`;
  };
  const fields = editors.map(({ name, editor }) => make("label", {}, name, editor));
  const warning = make("p", {}, "The changed call is decided from the start, and earlier approvals do not count.");
  return { fields: [...fields, warning], action: "Approve the changed call", read };
}

/**
 * @param {string} name
 * @param {string} json
 * @returns {string}
 */
function checked(name, json) {
  try {
    JSON.parse(json);
    return json;
  } catch {
    throw new Error(`“${name}” is not JSON. Write a number as 40.5, and text in quotes.`);
  }
}
