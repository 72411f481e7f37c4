// The keyboard and the buttons.
import { zoom } from "./camera.js";
import { byId, factList, show } from "./dom.js";
import { closedBoxes } from "./graph.js";
import { actions, data, standIn, state } from "./state.js";

const cycle = (list, item, step) => list.at(list.includes(item) ? (list.indexOf(item) + step) % list.length : Math.min(step, 0));

/** Selects the nearest box in a direction. Straight ahead counts as nearer. */
function move(dx, dy) {
  const from = state.box && standIn(state.box);
  const distance = ({ area }) => {
    if (!from) return area.y;
    const [x, y] = [area.axis - from.area.axis, area.y - from.area.y];
    const ahead = x * dx + y * dy;
    return ahead > 1 ? ahead + (dx ? 6 : 0.5) * Math.abs(x * dy + y * dx) : Infinity;
  };
  const nearest = closedBoxes().reduce((best, box) => (distance(box) < (best ? distance(best) : Infinity) ? box : best), null);
  if (nearest) actions.select(nearest);
}

function nextLit(step) {
  const cells = [...(state.lit ?? [])].filter((cell) => cell >= 0).sort((a, b) => a - b);
  if (cells.length > 0) actions.goToCell(cycle(cells, state.box?.cell, step));
}

function toggleSelection() {
  const box = state.box && standIn(state.box);
  if (box?.plan) actions.toggle(box);
}

function closeParent() {
  const parent = state.box && standIn(state.box).parent;
  if (!parent?.parent) return;
  actions.toggle(parent);
  actions.select(parent);
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const COMMANDS = [
  { key: "/", does: "Search", run: () => byId("search").focus() },
  { key: "ArrowDown", label: "↓ ↑ ← →", does: "Select the next box", run: () => move(0, 1) },
  { key: "ArrowUp", run: () => move(0, -1) },
  { key: "ArrowLeft", run: () => move(-1, 0) },
  { key: "ArrowRight", run: () => move(1, 0) },
  { key: "Enter", does: "Open or close the selected group", run: toggleSelection },
  { key: "Backspace", does: "Close the group around the selection", run: closeParent },
  { key: "c", does: "Go to the next cause or change", run: () => actions.light(cycle(state.overlay.findings ?? [], state.finding, 1)) },
  { key: "n", label: "n  N", does: "Go to the next or previous lit node", run: () => nextLit(1) },
  { key: "N", run: () => nextLit(-1) },
  { key: "t", does: "Show the next target", run: () => actions.showOverlay(cycle(data.overlays, state.overlay, 1)) },
  { key: "g", does: "Group by module or by partition", run: () => actions.groupBy(!state.byPartition) },
  { key: "e", id: "expand", does: "Expand all", run: () => actions.openAll(true) },
  { key: "E", id: "collapse", does: "Collapse all", run: () => actions.openAll(false) },
  { key: "+", id: "zoom-in", label: "+  −", does: "Zoom; also Ctrl and the wheel, or a pinch", run: () => zoom(1.25) },
  { key: "=", run: () => zoom(1.25) },
  { key: "-", id: "zoom-out", run: () => zoom(0.8) },
  { key: "f", id: "fit", does: "Fit the whole graph", run: () => actions.fit() },
  { key: "d", id: "theme", does: "Light or dark", run: toggleTheme },
  { key: "Escape", does: "Clear the selection", run: () => actions.clear() },
  { key: "?", id: "keys", does: "Show these keys", run: () => byId("help").showModal() },
  { id: "by-scope", run: () => actions.groupBy(false) },
  { id: "by-partition", run: () => actions.groupBy(true) },
];

export function startKeys() {
  for (const { id, run } of COMMANDS) if (id) byId(id).addEventListener("click", run);
  show(byId("key-list"), factList(COMMANDS.filter(({ does }) => does).map(({ key, label, does }) => [label ?? key, does])));
  addEventListener("keydown", (event) => {
    const command = COMMANDS.find(({ key }) => key === event.key);
    const isTaken = event.target.matches("input, select") || (event.key === "Enter" && event.target.matches("button")) || byId("help").open;
    if (!command || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    document.activeElement.blur(); // so that Enter goes to the selection, and not to the last button
    command.run();
  });
}
