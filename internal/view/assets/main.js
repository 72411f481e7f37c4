// Every change to the state, and the start of the page.
import { drawAnswer, highlightFinding } from "./answer.js";
import { bringIntoView, frameArea, LEAST_SCALE, pin, spotOf, startCamera } from "./camera.js";
import { byId } from "./dom.js";
import { drawGraph, highlightGraph } from "./graph.js";
import { startKeys } from "./keys.js";
import { drawPanel } from "./panel.js";
import { boxNearest, canvasTop, currentPlace, nearestTwin, twinCell } from "./place.js";
import { search, startSearch } from "./search.js";
import { actions, ancestors, cellsOfNodes, data, locate, nodesOf, standIn, state, treeOf } from "./state.js";
import { drawLegend, drawStrip, startStrip } from "./strip.js";

const READABLE_SCALE = 0.85;
/** Beyond this many boxes, a browser is too slow to move the picture. */
const MOST_BOXES = 12000;

function refresh() {
  highlightGraph();
  highlightFinding();
  drawStrip();
  drawPanel();
}

/** Draws again, and shows the selection or else the top. */
function restart() {
  drawGraph();
  refresh();
  if (state.box) bringIntoView(standIn(state.box).area, true);
  else frameArea(state.tree.root.area, READABLE_SCALE);
}

/** Draws again, with a cell where it was in the window. */
function resume(place) {
  const box = state.tree.leaves[place?.cell];
  if (!box) return restart();
  if (place.isOpen) for (const group of ancestors(box)) group.open = true;
  drawGraph();
  refresh();
  if (!place.isChosen) place.spot.y += canvasTop() - place.top; // or a taller header would cover the top
  pin(standIn(box).area, place.spot);
  bringIntoView(standIn(box).area, false);
}

function useTree() {
  const { overlay, picture, tree } = state;
  const plans = (state.byPartition && overlay.partitions) || picture.scopes;
  state.tree = treeOf(plans, picture);
  if (state.tree !== tree) state.box = state.tree.leaves[state.box?.cell] ?? null;
  byId("grouping").hidden = !overlay.partitions;
  byId("by-scope").setAttribute("aria-pressed", plans === picture.scopes);
  byId("by-partition").setAttribute("aria-pressed", plans !== picture.scopes);
}

/** Selects the same thing in the other model. What that lacks is selected again on coming back. */
function carrySelection(from, to) {
  const cell = state.box?.cell >= 0 ? twinCell(from, to, state.box.cell) : -1;
  const twin = cell >= 0 && { box: { cell }, node: from.twins[state.node] ?? -1 };
  from.leftBehind = state.box && !twin ? { box: state.box, node: state.node } : null;
  Object.assign(state, twin || (!state.box && to.leftBehind) || { box: null, node: -1 });
}

const cellsOfFinding = (finding) => new Set([...cellsOfNodes(nodesOf(finding)), ...finding.ports]);

function goTo(cell, node) {
  Object.assign(state, { box: state.tree.leaves[cell] ?? null, node });
  byId("main").scrollIntoView({ block: "nearest" });
  if (!state.box) return refresh();
  for (const group of ancestors(state.box)) group.open = true;
  restart();
}

Object.assign(actions, {
  showOverlay(overlay) {
    const [before, picture, place] = [state.picture, data.pictures[overlay.picture], currentPlace()];
    if (before && before !== picture) {
      carrySelection(before, picture);
      if (place) place.cell = state.box && !place.isChosen ? state.box.cell : nearestTwin(before, picture, place.cell);
    }
    overlay.partitions = picture.partitions?.[overlay.arrangement];
    overlay.copied ??= new Set(overlay.copies);
    const finding = overlay.findings?.find(({ message }) => message === state.finding?.message) ?? null;
    Object.assign(state, { overlay, picture, finding });
    const found = search();
    state.lit = finding ? cellsOfFinding(finding) : found;
    useTree();
    drawAnswer();
    drawLegend();
    resume(place);
    if (finding) byId("findings").scrollTop += finding.card.getBoundingClientRect().y - byId("findings").getBoundingClientRect().y - 8;
  },

  groupBy(partition) {
    const place = currentPlace();
    state.byPartition = partition;
    useTree();
    resume(place);
  },

  toggle(group) {
    const spot = spotOf(group.area);
    group.open = !group.open;
    drawGraph();
    pin(group.area, spot);
    refresh();
  },

  openAll(open) {
    let boxes = state.tree.root.children.length;
    for (const group of state.tree.groups.slice(1)) {
      boxes += group.children.length;
      group.open = open && boxes <= MOST_BOXES;
    }
    restart();
  },

  select(box) {
    Object.assign(state, { box, node: box?.face.node ?? -1 });
    if (box) byId("main").scrollIntoView({ block: "nearest" });
    refresh();
    if (box) bringIntoView(box.area, false);
  },

  goToCell: (cell) => goTo(cell, state.picture.cells[cell].node),

  goToNode: (node) => goTo(state.picture.nodes[node].cell, node),

  goToSpot(spot) {
    const box = boxNearest(spot);
    if (box) actions.select(box);
    if (box) bringIntoView(box.area, true);
  },

  /** Goes to a finding's origin, and lights all that it affects. */
  light(wanted) {
    if (!wanted) return actions.lightCells(null);
    const [overlay, finding] = locate(wanted) ?? [state.overlay, wanted];
    if (overlay !== state.overlay) actions.showOverlay(overlay);
    const [nodes, lit] = [nodesOf(finding), cellsOfFinding(finding)];
    Object.assign(state, { finding, lit: lit.size > 0 ? lit : null });
    if (nodes.length > 0) actions.goToNode(nodes[0]);
    else if (finding.ports.length > 0) actions.goToCell(finding.ports[0]);
    else refresh();
    finding.card.scrollIntoView({ block: "nearest" });
  },

  lightCells(lit) {
    Object.assign(state, { finding: null, lit });
    refresh();
  },

  clear() {
    byId("search").value = "";
    byId("search").blur();
    Object.assign(state, { box: null, node: -1 });
    actions.lightCells(null);
  },

  fit: () => frameArea(state.tree.root.area, LEAST_SCALE),
});

startCamera();
startStrip();
startSearch();
startKeys();
actions.showOverlay(data.overlays[0]);
if (state.picture.around >= 0) actions.goToNode(state.picture.around);
