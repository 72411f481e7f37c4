// Keeps the reader's place while the graph is drawn anew, in other groups or of the other model.
import { isInView, middle, spotOf } from "./camera.js";
import { byId } from "./dom.js";
import { closedBoxes } from "./graph.js";
import { standIn, state } from "./state.js";

export const canvasTop = () => byId("canvas").getBoundingClientRect().y;

export function boxNearest(spot) {
  const origin = spotOf({ axis: 0, y: 0 });
  const unit = spotOf({ axis: 1, y: 1 });
  const distance = ({ area }) =>
    Math.hypot(origin.x + area.axis * (unit.x - origin.x) - spot.x, origin.y + area.y * (unit.y - origin.y) - spot.y);
  return closedBoxes().reduce((best, box) => (best && distance(best) <= distance(box) ? best : box), null);
}

/** Returns the cell that the reader looks at, where that is in the window, and whether it is the selection. Null if nothing is drawn. */
export function currentPlace() {
  const isChosen = Boolean(state.box) && isInView(standIn(state.box).area);
  const box = isChosen ? state.box : state.tree && boxNearest(middle());
  return box ? { cell: box.cells[0], spot: spotOf(standIn(box).area), isOpen: !standIn(box).plan, isChosen, top: canvasTop() } : null;
}

/** Returns the cell of another picture that is the same node, input or output, or -1. */
export function twinCell(from, to, cell) {
  const { node, kind, value } = from.cells[cell];
  if (node >= 0) return to.nodes[from.twins?.[node]]?.cell ?? -1;
  return to.cells.findIndex((other) => other.kind === kind && to.values[other.value].name === from.values[value].name);
}

/** Is twinCell for the nearest cell in execution order that has a twin. */
export function nearestTwin(from, to, cell) {
  for (let step = 0; step < from.cells.length; step++) {
    for (const near of [cell - step, cell + step]) {
      const twin = from.cells[near] ? twinCell(from, to, near) : -1;
      if (twin >= 0) return twin;
    }
  }
  return -1;
}
