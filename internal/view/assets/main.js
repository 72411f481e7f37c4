// Every change to the state, and the start of the page.
import { drawAnswer, highlightFinding } from "./answer.js";
import { bringIntoView, follow, frameArea, startCamera } from "./camera.js";
import { byId } from "./dom.js";
import { drawGraph, highlightGraph } from "./graph.js";
import { startKeys } from "./keys.js";
import { drawPanel } from "./panel.js";
import { startSearch } from "./search.js";
import { actions, ancestors, cellsOfNodes, data, standIn, state, treeOf } from "./state.js";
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

function useTree(plans) {
  const { overlay, picture } = state;
  state.tree = treeOf(plans, picture);
  state.box = state.tree.leaves[state.box?.cell] ?? null;
  byId("grouping").hidden = !overlay.partitions;
  byId("by-scope").setAttribute("aria-pressed", plans === picture.scopes);
  byId("by-partition").setAttribute("aria-pressed", plans !== picture.scopes);
}

function goTo(cell, node) {
  Object.assign(state, { box: state.tree.leaves[cell] ?? null, node });
  if (!state.box) return refresh();
  for (const group of ancestors(state.box)) group.open = true;
  restart();
}

Object.assign(actions, {
  showOverlay(overlay) {
    const picture = data.pictures[overlay.picture];
    const byPartition = state.tree && state.tree.plans !== state.picture.scopes;
    const before = state.tree;
    if (picture !== state.picture) Object.assign(state, { box: null, node: -1 });
    overlay.partitions = picture.partitions?.[overlay.arrangement];
    overlay.copied ??= new Set(overlay.copies);
    Object.assign(state, { overlay, picture, finding: null, lit: null });
    useTree((byPartition && overlay.partitions) || picture.scopes);
    drawAnswer();
    drawLegend();
    if (state.tree !== before) return restart();
    drawGraph();
    refresh();
  },

  groupBy(partition) {
    useTree((partition && state.overlay.partitions) || state.picture.scopes);
    restart();
  },

  toggle(group) {
    const before = group.area;
    group.open = !group.open;
    drawGraph();
    follow(before, group.area);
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
    refresh();
    if (box) bringIntoView(box.area, false);
  },

  goToCell: (cell) => goTo(cell, state.picture.cells[cell].node),

  goToNode: (node) => goTo(state.picture.nodes[node].cell, node),

  /** Goes to a finding's origin, and lights all that it affects. A change may lie only in the other model. */
  light(finding) {
    const nodesOf = ({ origin, nodes }) => (origin >= 0 ? [origin, ...nodes] : nodes);
    if (!finding) return actions.lightCells(null);
    if (nodesOf(finding).length === 0) {
      const position = state.overlay.findings.indexOf(finding);
      const other = data.overlays.find(
        ({ picture, findings }) => picture !== state.overlay.picture && nodesOf(findings[position]).length > 0,
      );
      if (other) {
        actions.showOverlay(other);
        return actions.light(other.findings[position]);
      }
    }
    const nodes = nodesOf(finding);
    Object.assign(state, { finding, lit: nodes.length > 0 ? cellsOfNodes(nodes) : null });
    finding.card.scrollIntoView({ block: "nearest" });
    if (nodes.length > 0) actions.goToNode(nodes[0]);
    else refresh();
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

  fit: () => frameArea(state.tree.root.area, 0.002),
});

startCamera();
startStrip();
startSearch();
startKeys();
actions.showOverlay(data.overlays[0]);
if (state.picture.around >= 0) actions.goToNode(state.picture.around);
