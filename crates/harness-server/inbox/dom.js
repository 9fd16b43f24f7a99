// Makes elements. Text is only ever added as text, so nothing that an agent wrote becomes markup.

/** @typedef {Node | string | null | undefined | false} Child */

/** What would be invisible, or would reorder the text around it. */
const HIDDEN = /((?![\n\t])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children. A hidden character is shown as its code.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children) {
    if (typeof child === "string") {
      child.split(HIDDEN).forEach((part, place) => element.append(place % 2 ? code(part) : part));
    } else if (child) {
      element.append(child);
    }
  }
}

/**
 * @param {string} character
 * @returns {HTMLElement}
 */
function code(character) {
  const digits = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return make("span", { className: "code-point", title: "A hidden character" }, `U+${digits}`);
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} className
 * @returns {HTMLButtonElement}
 */
export function button(label, onclick, className = "") {
  return make("button", { type: "button", className, onclick }, label);
}

/**
 * @param {[value: string, label: string][]} options
 * @returns {HTMLSelectElement}
 */
export function select(options) {
  return make("select", {}, ...options.map(([value, label]) => make("option", { value }, label)));
}

/**
 * @param {string} title
 * @param {...Child} words
 * @returns {HTMLElement}
 */
export function notice(title, ...words) {
  return make("div", { className: "notice" }, make("h2", {}, title), make("p", {}, ...words));
}

/**
 * A string keeps its quotes, since `"40"` is not `40`.
 * @param {import("./api.js").Argument[]} all
 * @returns {HTMLElement}
 */
export function argumentList(all) {
  const rows = all.flatMap(({ name, json }) => {
    const isText = json.startsWith('"');
    const value = make("dd", { className: isText ? "text" : "" }, isText ? String(JSON.parse(json)) : json);
    return [make("dt", {}, name), value];
  });
  return make("dl", { className: "arguments" }, ...rows);
}

/**
 * @param {string} time
 * @returns {string}
 */
export function localTime(time) {
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/**
 * One of the server's own sentences, which are written for a terminal. Never a call's text.
 * @param {string} text
 * @returns {string}
 */
export function prose(text) {
  return (text.charAt(0).toUpperCase() + text.slice(1)).replace(/`([^`]*)`/g, "“$1”");
}
