// Each group comes laid out with its children closed. Opening one keeps every
// row and every order, and only pushes the rest apart.
import { clamp } from "./dom.js";
import { Role, state } from "./state.js";

const SIDE = 16;
const HEADER = 22;

/** Gives an open group its extent around its axis, and its points their places. */
export function measure(group) {
  const rows = [];
  for (const point of group.points) {
    const { box } = point;
    if (box?.open) {
      measure(box);
      Object.assign(point, { left: box.left, right: box.right, height: box.height });
    } else {
      const half = (box?.face.width ?? 0) / 2;
      Object.assign(point, { left: half, right: half, height: box?.face.height ?? 0 });
    }
    while (rows.length <= point.row) rows.push([]);
    rows[point.row].push(point);
  }
  spreadColumns(group.points, rows);
  stackRows(group, rows);
  enclose(group);
}

/** Moves each column right as far as its wider neighbours need. What was aligned stays so. */
function spreadColumns(points, rows) {
  const byX = (a, b) => a.closedX - b.closedX;
  for (const row of rows) {
    row.sort(byX).forEach((point, i) => {
      point.neighbour = row[i - 1];
    });
  }
  let shift = 0;
  for (const [closedX, column] of Map.groupBy(points.toSorted(byX), (point) => point.closedX)) {
    for (const point of column) {
      const other = point.neighbour;
      if (other?.box?.open || (other && point.box?.open)) {
        shift = Math.max(shift, other.x + other.right + SIDE + point.left - closedX);
      }
    }
    for (const point of column) point.x = closedX + shift;
  }
}

function stackRows(group, rows) {
  const sway = rows.map(() => 0);
  for (const [flow, from, to] of group.plan.segments) {
    const { row } = group.points[from];
    const [start, end] = endsOf(flow, group.points[from], group.points[to]);
    sway[row] = Math.max(sway[row], Math.abs(end - start));
  }
  let y = rows[0]?.[0]?.role === Role.entry ? 0 : HEADER + SIDE;
  group.height = y;
  rows.forEach((row, i) => {
    const bottom = row.reduce((low, point) => Math.max(low, y + (point.role === Role.entry ? HEADER : point.height)), y);
    for (const point of row) Object.assign(point, { y, bend: bottom });
    const hasCaptions = row.some(({ box }) => box && !box.open);
    group.height = row[0]?.role === Role.exit ? bottom : bottom + SIDE;
    y = bottom + (hasCaptions ? 34 : 16) + Math.min(sway[i] / 10, 70);
  });
}

/** Puts the group's axis under its middle port, so that a chain through it stays straight. */
function enclose(group) {
  let [low, high] = [Infinity, -Infinity];
  for (const point of group.points) {
    low = Math.min(low, point.x - point.left);
    high = Math.max(high, point.x + point.right);
  }
  if (low > high) [low, high] = [0, 0];
  for (const [flow, from] of group.plan.segments) {
    const { box, x } = group.points[from];
    if (box && !box.open) high = Math.max(high, x + (captionOf(flow).length + 1) * 6.1);
  }
  const portsOf = (wanted) => group.points.filter(({ role }) => role === wanted);
  const [entries, exits] = [portsOf(Role.entry), portsOf(Role.exit)];
  const titleWidth = group.face.title.length * 7.4 + 24;
  for (const { x } of entries) low = Math.min(low, x - titleWidth);
  const ports = (exits.length > 0 ? exits : entries).map(({ x }) => x).sort((a, b) => a - b);
  group.axis = ports[(ports.length - 1) >> 1] ?? (low + high) / 2;
  group.left = group.axis - low + SIDE;
  group.right = Math.max(high, low + titleWidth) - group.axis + SIDE;
  group.entries = new Map(entries.map((point) => [point.target, point]));
  group.exits = new Map(exits.map((point) => [point.target, point]));
}

/** Returns the shape of a flow, and for a copy between devices its size too. */
export function captionOf(flow) {
  const { shape, bytes } = state.picture.values[state.picture.flows[flow].value];
  return state.overlay.copied.has(flow) ? `${shape} ⇄ ${bytes ?? ""}` : shape;
}

/** Returns the x of a segment's two ends. It meets an open group at a port, and a box at its edge, leaning toward the other end. */
export function endsOf(flow, from, to) {
  const portOf = ({ box, x }, ports) => (box?.open ? x + box[ports].get(flow).x - box.axis : x);
  const lean = (point, x, other) => {
    const reach = point.box?.open ? 0 : Math.max(point.left - 16, 0);
    return x + clamp((other - x) / 4, -reach, reach);
  };
  const [start, end] = [portOf(from, "exits"), portOf(to, "entries")];
  return [lean(from, start, end), lean(to, end, start)];
}
