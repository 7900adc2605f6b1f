/** @file Builds elements, and brings the page up to date. A text is never parsed as markup. */

/** @typedef {Node | string | false | undefined} Child */

/**
 * @param {string} tag
 * @param {Record<string, string | false | undefined>} attributes
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes, ...children) {
  const element = ["svg", "rect"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value) element.setAttribute(name, value);
  }
  element.append(...present(children.flat()));
  return element;
}

/** @param {string} title @param {...(Child | Child[])} content */
export function section(title, ...content) {
  return h("section", { class: "card" }, h("h2", {}, title), content.flat());
}

/** @param {string} text */
export function quiet(text) {
  return h("p", { class: "quiet" }, text);
}

/**
 * An element that draws its own inside, and keeps it from one update to the next.
 *
 * @template T
 */
export class Widget extends HTMLElement {
  /** @type {T | undefined} */
  data;
  #resized = new ResizeObserver(() => this.show(this.data));

  /** @param {T | undefined} data */
  show(data) {
    this.data = data;
    if (data && this.clientWidth > 0) this.draw(data);
    return this;
  }

  /** @param {T} _data */
  draw(_data) {
    throw new Error("A widget must draw itself.");
  }

  /**
   * Returns what the style sheet gives one of its variables here.
   * @param {string} name
   */
  color(name) {
    return getComputedStyle(this).getPropertyValue(name);
  }

  connectedCallback() {
    this.#resized.observe(this);
  }

  disconnectedCallback() {
    this.#resized.disconnect();
  }
}

/**
 * Changes only what differs, so that an update disturbs neither the focus nor a selected text.
 *
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const old = [...parent.childNodes];
  const fresh = present(children).map((it) => (typeof it === "string" ? new Text(it) : it));
  for (const [index, next] of fresh.entries()) {
    const node = old[index];
    if (!node) {
      parent.append(next);
    } else if (node.nodeName !== next.nodeName) {
      node.replaceWith(next);
    } else if (node instanceof Widget && next instanceof Widget) {
      node.show(next.data);
    } else if (node instanceof Element && next instanceof Element) {
      copyAttributes(next, node);
      patch(node, [...next.childNodes]);
    } else if (node.nodeValue !== next.nodeValue) {
      node.nodeValue = next.nodeValue;
    }
  }
  for (const node of old.slice(fresh.length)) node.remove();
}

/**
 * Returns one of the page's fixed elements.
 * @param {string} selector
 */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {Element} from @param {Element} to */
function copyAttributes(from, to) {
  for (const name of to.getAttributeNames()) {
    if (!from.hasAttribute(name)) to.removeAttribute(name);
  }
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  }
}

/** @param {Child[]} children */
function present(children) {
  return children.filter((child) => child !== false && child !== undefined);
}
