// The inbox. A new gate goes at the end, and one that has ended stays until the reader clears it.

import { Problem, ask, detail, follow } from "./api.js";
import { Card } from "./card.js";
import { button, byId, fill, make, notice, prose } from "./dom.js";

const BETWEEN_TRIES_MS = 1000;

export class Gates {
  /** @type {Map<string, Card>} */
  #cards = new Map();
  #list = make("div", {});
  #count = make("h1", { ariaLive: "polite" }, "Loading…");
  #clear = button("Clear ended", () => this.#clearEnded(), "plain");
  #empty = notice("Nothing needs you", "When an agent's call needs a person, it appears here at once.");
  #fault = make("p", { className: "fault", role: "alert" });
  /** How far the server's clock is ahead of this one. */
  #skew = 0;
  #isStopped = false;
  #isReady = false;

  /** @param {import("./api.js").Me} me */
  constructor(me) {
    this.me = me;
    const heading = make("div", { className: "heading" }, this.#count, this.#clear);
    this.page = make("section", {}, heading, this.#fault, this.#list, this.#empty);
    this.#summarise();
    setInterval(() => this.#cards.forEach((card) => card.tick(Date.now() + this.#skew)), 1000);
    void this.#listen();
  }

  stop() {
    this.#isStopped = true;
    byId("disconnected").hidden = true;
  }

  /**
   * Goes to the gate that a link names.
   * @param {string} id
   */
  async open(id) {
    try {
      const { element } = this.#show(await ask("GET", `gates/${encodeURIComponent(id)}`));
      fill(this.#fault);
      element.focus();
    } catch (error) {
      fill(this.#fault, prose(detail(error)));
    }
  }

  async #listen() {
    while (!this.#isStopped) {
      const unheard = new Set(this.#cards.values());
      const failure = await follow((name, json) => {
        const data = JSON.parse(json);
        if (name === "gate") unheard.delete(this.#show(data));
        if (name === "ended") this.#cards.get(data.id)?.end(data.ending);
        if (name === "ready") {
          [this.#skew, this.#isReady] = [Date.parse(data.now) - Date.now(), true];
          byId("disconnected").hidden = true;
          unheard.forEach((card) => void (card.gate.ending ?? card.refresh()));
          this.#summarise();
        }
      }).catch((/** @type {unknown} */ error) => error);
      if (failure instanceof Problem && failure.status === 401) return;
      byId("disconnected").hidden = this.#isStopped;
      await new Promise((resolve) => setTimeout(resolve, BETWEEN_TRIES_MS));
    }
  }

  /**
   * @param {import("./api.js").Gate} gate
   * @returns {Card}
   */
  #show(gate) {
    const card = this.#cards.get(gate.id) ?? new Card(gate, this.me, () => this.#summarise());
    if (!this.#cards.has(gate.id)) this.#list.append(card.element);
    this.#cards.set(gate.id, card);
    card.update(gate);
    card.tick(Date.now() + this.#skew);
    this.#summarise();
    return card;
  }

  #clearEnded() {
    for (const [id, card] of this.#cards) {
      if (card.gate.ending && this.#cards.delete(id)) card.element.remove();
    }
    this.#summarise();
  }

  #summarise() {
    const waiting = [...this.#cards.values()].filter((card) => !card.gate.ending).length;
    if (this.#isReady) fill(this.#count, waiting > 0 ? `${waiting} waiting` : "Inbox");
    this.#clear.classList.toggle("unused", waiting === this.#cards.size);
    this.#empty.hidden = !this.#isReady || this.#cards.size > 0;
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}Inbox · harness-rig`;
  }
}
