// Finds nodes by op, name, id or the names of their tensors, and inputs and outputs by name.
import { button, byId, counted, faint, html, show } from "./dom.js";
import { actions, markOf, signOf, state } from "./state.js";

const PAGE = 60;

let matches = [];
let current = 0;
let listed = PAGE;

function searchEntries() {
  const { picture } = state;
  const nameOf = (value) => picture.values[value]?.name ?? "";
  const ports = () =>
    picture.cells.flatMap(({ kind, value }, cell) => (value < 0 ? [] : { cell, node: -1, op: kind, name: nameOf(value), id: "" }));
  const nodes = () =>
    picture.nodes.map(({ cell, op, name = "", id, ...sides }, node) => ({
      cell,
      node,
      op,
      name,
      id,
      tensors: [...sides.in, ...sides.out].map(nameOf),
    }));
  picture.entries ??= [...ports(), ...nodes()].map((entry) => {
    const own = [entry.op, entry.name, entry.id].map((text) => text.toLowerCase());
    return { ...entry, own, text: [...own, ...(entry.tensors ?? [])].join("\n").toLowerCase() };
  });
  return picture.entries;
}

/** Returns what has all the words: exact matches first, and last what matches only by a tensor, which is not among the best. */
function find(query) {
  const words = query.split(/\s+/);
  const ranks = [[], [], []];
  for (const entry of searchEntries()) {
    if (!words.every((word) => entry.text.includes(word))) continue;
    const isOwn = words.every((word) => entry.own.some((text) => text.includes(word)));
    ranks[entry.own.includes(query) ? 0 : isOwn ? 1 : 2].push(entry);
  }
  const best = [...ranks[0], ...ranks[1]];
  return { all: ranks.flat(), best: best.length > 0 ? best : ranks[2] };
}

/** Lists the matches, and returns the cells to light, or null. */
export function search() {
  const query = byId("search").value.trim().toLowerCase();
  const { all = [], best = [] } = query ? find(query) : {};
  [matches, current, listed] = [all, 0, PAGE];
  byId("results").hidden = !query || document.activeElement !== byId("search");
  listMatches();
  return best.length > 0 ? new Set(best.map(({ cell }) => cell)) : null;
}

function searchAndLight() {
  const lit = search();
  if (byId("search").value.trim() || !state.finding) actions.lightCells(lit);
}

function listMatches() {
  const row = (entry) =>
    button(
      { class: "result", tabindex: -1 },
      () => choose(entry),
      signOf(entry.node >= 0 ? markOf(entry.node).look : state.overlay.classes[entry.cell]),
      html("b", {}, entry.op),
      faint(` ${entry.name || entry.id}`),
    );
  const rest = matches.length - listed;
  show(
    byId("results"),
    faint(rest > 0 && `The first ${listed.toLocaleString("en")} of `, counted(matches.length, "result")),
    matches.slice(0, listed).map(row),
    rest > 0 && button({ class: "link", tabindex: -1 }, () => moveCurrent(listed - current), `Show ${Math.min(rest, PAGE)} more`),
  );
  moveCurrent(0);
}

/** A step past the end of the list makes it longer. */
function moveCurrent(step) {
  const rows = byId("results").querySelectorAll(".result");
  rows[current]?.classList.remove("current");
  current += step;
  if (current === listed && current < matches.length) {
    listed += PAGE;
    return listMatches();
  }
  current = (current + rows.length) % (rows.length || 1);
  rows[current]?.classList.add("current");
  rows[current]?.scrollIntoView({ block: "nearest" });
}

function choose({ node, cell }) {
  byId("search").blur();
  if (node >= 0) actions.goToNode(node);
  else actions.goToCell(cell);
}

export function startSearch() {
  const input = byId("search");
  input.addEventListener("input", searchAndLight);
  input.addEventListener("focus", () => {
    input.select();
    searchAndLight();
  });
  input.addEventListener("blur", () => {
    byId("results").hidden = true;
  });
  byId("results").addEventListener("mousedown", (event) => event.preventDefault()); // keeps the list open for the click
  input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown") moveCurrent(1);
    else if (event.key === "ArrowUp") moveCurrent(-1);
    else if (event.key === "Enter" && matches[current]) choose(matches[current]);
    else if (event.key === "Escape") actions.clear();
    else return;
    event.preventDefault();
  });
}
