// One gate. Nothing that happens elsewhere changes its height, so no other gate moves under the pointer.

import { answers } from "./answers.js";
import { Problem, ask, detail } from "./api.js";
import { argumentList, fill, make, prose } from "./dom.js";

/**
 * @typedef {import("./api.js").Gate} Gate
 * @typedef {import("./api.js").Ending} Ending
 */

/** A click that was meant for what was there before must not answer it. */
const ARMED_AFTER_MS = 600;

export class Card {
  #time = make("span", { className: "time-left" });
  #approvals = make("p", { className: "approvals", role: "status" });
  #fault = make("p", { className: "fault", role: "alert" });
  #ending = make("p", { className: "ending", role: "status", tabIndex: -1 });

  /**
   * @param {Gate} gate
   * @param {import("./api.js").Me} me
   * @param {() => void} onEnd
   */
  constructor(gate, me, onEnd) {
    this.gate = gate;
    this.me = me;
    this.onEnd = onEnd;
    this.answers = answers(gate, (json) => void this.#send(json), (fault) => this.#complain(fault));
    this.element = make(
      "article",
      { className: "gate", tabIndex: -1, ariaLabel: `A call of ${gate.tool}` },
      make("header", {}, make("h2", {}, gate.tool), this.#time),
      make("p", { className: "who" }, who(gate, me)),
      ...call(gate),
      make("p", { className: "why" }, [...gate.reasons, ...gate.approvers.map((it) => `It needs ${it}.`)].map(prose).join(" ")),
      gate.approvers.length > 0 && this.#approvals,
      make("footer", {}, this.answers.controls, this.#fault, this.#ending),
    );
    this.answers.controls.disabled = true;
    setTimeout(() => (this.answers.controls.disabled = false), ARMED_AFTER_MS);
    this.update(gate);
  }

  /** @param {Gate} gate */
  update({ approved_by: names, ending }) {
    // News can arrive out of order, and approvals only add up.
    if (names.length >= this.gate.approved_by.length) this.gate.approved_by = names;
    const all = this.gate.approved_by;
    this.#approvals.title = all.length > 0 ? `Approved so far by ${all.join(", ")}` : "Nobody has approved yet";
    fill(this.#approvals, this.#approvals.title);
    this.answers.approve.disabled = all.includes(this.me.name);
    if (ending) this.end(ending);
  }

  /** @param {Ending} ending */
  end(ending) {
    this.gate.ending = ending;
    this.element.dataset.ending = ending.kind;
    fill(this.#ending, prose(ending.text));
    fill(this.#time, "Ended");
    this.onEnd();
  }

  /** @param {number} now The server's time. */
  tick(now) {
    if (this.gate.ending) return;
    const seconds = Math.ceil((Date.parse(this.gate.deadline ?? "") - now) / 1000);
    fill(this.#time, this.gate.deadline ? timeLeft(seconds) : "No time limit");
    this.#time.classList.toggle("soon", seconds < 60);
  }

  /** Asks what became of it while no news could arrive. */
  async refresh() {
    try {
      this.update(await ask("GET", `gates/${this.gate.id}`));
    } catch (error) {
      if (error instanceof Problem && error.status === 404) this.end({ kind: "withdrawn", text: "it was deleted" });
    }
  }

  /** @param {string} json */
  async #send(json) {
    this.#complain("");
    this.answers.controls.disabled = true;
    try {
      this.update(await ask("POST", `gates/${this.gate.id}/answer`, json));
    } catch (error) {
      const isUnsure = !(error instanceof Problem) || error.status === 0 || error.status >= 500;
      this.#complain(isUnsure ? "Your answer is not confirmed. It is safe to send it again." : prose(detail(error)));
      await this.refresh();
    }
    this.answers.controls.disabled = false;
    (this.gate.ending ? this.#ending : this.element).focus({ preventScroll: true });
  }

  /** @param {string} fault */
  #complain(fault) {
    fill(this.#fault, fault);
  }
}

/**
 * @param {Gate} gate
 * @param {import("./api.js").Me} me
 * @returns {string}
 */
function who(gate, me) {
  const isOwn = gate.session.startsWith(`${gate.requester}/`);
  const parts = [
    `Asked by ${gate.session}`,
    gate.sub_agent && `sub-agent ${gate.sub_agent}`,
    !isOwn && gate.requester && `for ${gate.requester}`,
    gate.machine && `on ${gate.machine}`,
    me.scope === null && `in ${gate.scope}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/**
 * @param {Gate} gate
 * @returns {import("./dom.js").Child[]}
 */
function call(gate) {
  const isObvious = (/** @type {string} */ need) =>
    [`Use ${gate.tool}`, `Run ${gate.command}`, `Run \`${gate.command}\``].includes(need);
  const needs = gate.needs.filter((need) => !isObvious(need));
  const warning = (/** @type {string} */ text) => make("p", { className: "warning" }, text);
  return [
    !gate.command && gate.summary !== "" && !gate.needs.includes(gate.summary) && make("p", {}, gate.summary),
    gate.command !== null && make("pre", {}, gate.command),
    gate.command !== null && make("p", { className: "who" }, `In ${gate.folder}`),
    needs.length > 0 && make("ul", { className: "needs" }, ...needs.map((need) => make("li", {}, need))),
    gate.arguments.length > 0 && argumentList(gate.arguments),
    gate.diff !== null && make("pre", { className: "diff" }, ...gate.diff.split("\n").map(diffLine)),
    gate.left_out.length > 0 && warning(`Not shown: ${gate.left_out.join(", ")}`),
    gate.has_unknown_arguments && warning(gate.ending ? "Its arguments were not kept." : "Its arguments cannot be shown here."),
  ];
}

/**
 * @param {string} line
 * @returns {HTMLElement}
 */
function diffLine(line) {
  const tag = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
  return make(tag, {}, `${line}\n`);
}

/**
 * @param {number} seconds
 * @returns {string}
 */
function timeLeft(seconds) {
  if (seconds <= 0) return "Time is up";
  if (seconds >= 2 * 86400) return `${Math.floor(seconds / 86400)} days left`;
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min left`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}
