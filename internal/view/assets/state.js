// What the page knows and what the reader has chosen. See document.go for the data.
import { byId, html } from "./dom.js";

export const data = JSON.parse(byId("data").textContent);

export const Role = { passing: 0, cell: 1, group: 2, entry: 3, exit: 4 };

export const state = {
  overlay: null,
  picture: null,
  tree: null,
  /** The selection: a box ({cell} or a group), and for the panel a node, which may be folded into that box. */
  box: null,
  node: -1,
  /** The finding that is lit, and the cells that it or a search lights. */
  finding: null,
  lit: null,
  /** Whether to group by partition, where the overlay has any. */
  byPartition: false,
};

const trees = new Map();

/** Returns the groups and cells of a list of plans, linked to their parents. Groups remember whether they are open. */
export function treeOf(plans, picture) {
  if (trees.has(plans)) return trees.get(plans);
  const leaves = picture.cells.map((face, cell) => ({ face, cell, cells: [cell] }));
  const groups = plans.map((plan) => ({ face: plan, plan, open: Boolean(plan.open) }));
  for (const group of groups.toReversed()) {
    group.points = group.plan.points.map(([role, target, row, x]) => {
      const box = role === Role.cell ? leaves[target] : role === Role.group ? groups[target] : null;
      return { role, target, row, closedX: x, box };
    });
    group.children = group.points.map((point) => point.box).filter(Boolean);
    for (const child of group.children) child.parent = group;
    group.cells = group.children.flatMap((child) => child.cells);
  }
  trees.set(plans, { plans, leaves, groups, root: groups[0] });
  return trees.get(plans);
}

/** Returns the groups around a box, outermost first, without the root. */
export function ancestors(box) {
  const groups = [];
  for (let group = box.parent; group?.parent; group = group.parent) groups.unshift(group);
  return groups;
}

/** Returns the box itself if it can be seen, or else the closed group that hides it. */
export const standIn = (box) => ancestors(box).find((group) => !group.open) ?? box;

export const markOf = (node) => state.overlay.marks[state.overlay.nodes[node]];

/** Counts a box's cells by class, the most important class first. */
export function tally(box) {
  const counts = new Map();
  for (const cell of box.cells) {
    const look = state.overlay.classes[cell];
    if (state.picture.cells[cell].node >= 0) counts.set(look, (counts.get(look) ?? 0) + 1);
  }
  return [...counts].sort(([a], [b]) => b - a);
}

export function signOf(look) {
  const { name, sign } = data.looks[look];
  return sign && html("span", { class: `mark ${name}` }, `${sign} `);
}

/** Whether a class is one that the reader is looking for, such as "on CPU" or "changed". */
export const isNotable = (look) => look > data.looks.findIndex(({ name }) => name === "ep");

export const cellsOfNodes = (nodes) => new Set(nodes.map((node) => state.picture.nodes[node].cell).filter((cell) => cell >= 0));

export const nodesOf = ({ origin, nodes }) => (origin >= 0 ? [origin, ...nodes] : nodes);

export const isPlaced = (finding) => nodesOf(finding).length + finding.ports.length > 0;

/** Returns the overlay in which a finding of the current one has a place, and the finding there. A change may lie only in the other model. */
export function locate(finding) {
  if (isPlaced(finding)) return [state.overlay, finding];
  const position = state.overlay.findings.indexOf(finding);
  const same = ({ findings }) => findings?.[position]?.message === finding.message && isPlaced(findings[position]);
  const other = data.overlays.find((overlay) => overlay.picture !== state.overlay.picture && same(overlay));
  return other && [other, other.findings[position]];
}

/** The parts of the page ask for changes through these, which main.js provides. */
export const actions = {};
