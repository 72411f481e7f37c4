// Elements are only ever made here, and strings become text nodes, so no name from a model is read as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** Makes an HTML element. An attribute that is a function listens to the event of that name. */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** Makes an SVG element. */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("canvas").namespaceURI, tag), attributes, children);

/** Replaces what an element holds. */
export function show(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

export const button = (attributes, click, ...children) => html("button", { type: "button", click, ...attributes }, ...children);

export const faint = (...children) => html("span", { class: "faint" }, ...children);

/** Lays out pairs of a name and a text. */
export const factList = (facts) =>
  html(
    "dl",
    { class: "facts" },
    facts.map(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]),
  );

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
