// Draws the open part of the tree.
import { byId, show, svg } from "./dom.js";
import { captionOf, endsOf, measure } from "./geometry.js";
import { actions, ancestors, data, isNotable, standIn, state, tally } from "./state.js";

/** What has been drawn: an element for each box, and some for each flow. */
let drawn;

export function drawGraph() {
  const { root } = state.tree;
  const layers = { frames: svg("g"), lines: svg("g"), captions: svg("g"), boxes: svg("g"), dots: svg("g", { class: "dots" }) };
  drawn = { layers, boxes: new Map(), flows: new Map(), near: [], looks: new Map() };
  measure(root);
  root.area = { x: -root.left, y: 0, width: root.left + root.right, height: root.height, axis: 0 };
  drawGroup(root, -root.axis, 0);
  show(byId("scene"), Object.values(layers));
}

function drawGroup(group, dx, dy) {
  for (const point of group.points) {
    const { box } = point;
    if (!box) continue;
    const [axis, y] = [dx + point.x, dy + point.y];
    box.area = { x: axis - point.left, y, width: point.left + point.right, height: point.height, axis };
    const element = box.open ? frameOf(box) : closedBoxOf(box);
    element.setAttribute("transform", `translate(${box.area.x} ${y})`);
    drawn.boxes.set(box, element);
    drawn.layers[box.open ? "frames" : "boxes"].append(element);
    if (box.open) drawGroup(box, axis - box.axis, y);
  }
  drawLines(group, dx, dy);
}

function drawLines(group, dx, dy) {
  const paths = new Map();
  const leaving = new Map();
  for (const [flow, i, j] of group.plan.segments) {
    const [from, to] = [group.points[i], group.points[j]];
    const [x1, x2] = endsOf(flow, from, to).map((x) => dx + x);
    const [y1, bend, y2] = [dy + from.y + from.height, dy + from.bend, dy + to.y];
    const slack = Math.min(Math.abs(y2 - bend), 120);
    if (!paths.has(flow)) paths.set(flow, { line: "", arrow: "" });
    const path = paths.get(flow);
    path.line += `M${x1} ${y1}V${bend}C${x1} ${bend + slack * 0.6} ${x2} ${y2 - slack * 0.7} ${x2} ${y2}`;
    if (to.box && !to.box.open) path.arrow += `M${x2} ${y2}l-3.5 -6h7z`;
    if (from.box && !from.box.open && from.box.face.kind !== "input") leaving.set(from, (leaving.get(from) ?? new Set()).add(flow));
  }
  for (const [flow, { line, arrow }] of paths) {
    addToFlow(flow, "lines", svg("path", { class: "line", d: line }));
    if (arrow) addToFlow(flow, "lines", svg("path", { class: "arrow", d: arrow }));
  }
  for (const [from, flows] of leaving) {
    const flow = [...flows].find((one) => state.overlay.copied.has(one)) ?? [...flows][0];
    const text = captionOf(flow) + (flows.size > 1 ? ` +${flows.size - 1}` : "");
    addToFlow(flow, "captions", svg("text", { class: "caption", x: dx + from.x + 7, y: dy + from.y + from.height + 15 }, text));
  }
}

function addToFlow(flow, layer, element) {
  element.classList.toggle("copy", state.overlay.copied.has(flow));
  drawn.layers[layer].append(element);
  if (!drawn.flows.has(flow)) drawn.flows.set(flow, []);
  drawn.flows.get(flow).push(element);
}

function frameOf(group) {
  const { width, height } = group.area;
  return svg(
    "g",
    { class: `frame ${group.face.kind} ${ancestors(group).length % 2 ? "even" : "odd"}` },
    svg("rect", { class: "border", width, height, rx: 10 }),
    svg(
      "g",
      { class: "handle", click: () => actions.toggle(group) },
      svg("rect", { width, height: 26 }),
      svg("text", { class: "title", x: 10, y: 18 }, `▾ ${group.face.title}`),
    ),
  );
}

const lookOf = (box, counts) => (box.plan ? (counts[0]?.[0] ?? 0) : state.overlay.classes[box.cell]);

function closedBoxOf(box) {
  const { kind, title, note, width, height } = box.face;
  const counts = tally(box);
  const look = lookOf(box, counts);
  drawn.looks.set(box, look);
  const { name, sign } = data.looks[look];
  const isPort = !box.plan && kind !== "node";
  const mark = box.plan ? "▸" : sign;
  const x = mark ? 28 : 18;
  const click = () => (box.plan ? actions.toggle(box) : actions.select(box));
  const tip = state.picture.nodes[box.face.node];
  return svg(
    "g",
    { class: `box ${box.plan ? "group" : kind} ${name}`, click },
    tip && svg("title", {}, `${tip.id} ${tip.name ?? ""}`),
    box.plan && svg("rect", { class: "stack", x: 4, y: -4, width: width - 8, height, rx: 7 }),
    svg("rect", { class: "body", width, height, rx: isPort ? height / 2 : 7 }),
    mark && svg("text", { class: "sign", x: 11, y: 19 }, mark),
    svg("text", { class: "title", x, y: 20 }, title),
    note && svg("text", { class: "note", x, y: 35 }, note),
    box.plan && look > 0 && sharesOf(counts, width),
  );
}

/** Shows how a closed group's cells divide into classes, and counts those that matter most. */
function sharesOf(counts, width) {
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const [[worst, worstCount]] = counts;
  const label = data.looks[worst].sign + (isNotable(worst) ? ` ${worstCount}` : "");
  const parts = [svg("text", { class: "sign count", x: width - 10, y: 19 }, label)];
  let x = 28;
  for (const [look, count] of counts) {
    const length = ((width - 40 - 3 * counts.length) * count) / total + 2;
    parts.push(svg("rect", { class: `share ${data.looks[look].name}`, x, y: 42, width: length, height: 3, rx: 1.5 }));
    x += length + 1;
  }
  return parts;
}

/** Shows the selection and what is lit, without drawing again. */
export function highlightGraph() {
  const { lit, picture } = state;
  const chosen = state.box && standIn(state.box);
  const dots = [];
  for (const [box, element] of drawn.boxes) {
    const isLit = Boolean(lit) && !box.open && box.cells.some((cell) => lit.has(cell));
    element.classList.toggle("lit", isLit);
    element.classList.toggle("dim", Boolean(lit) && !isLit);
    element.classList.toggle("chosen", box === chosen);
    if (isLit || isNotable(drawn.looks.get(box))) dots.push({ box, light: isLit ? "lit" : lit ? "dim" : "" });
  }
  drawDots(dots, chosen);
  byId("scene").classList.toggle("quiet", Boolean(lit && state.finding));
  for (const element of drawn.near) element.classList.remove("near");
  drawn.near = [];
  for (const [flow, elements] of drawn.flows) {
    const { from, to } = picture.flows[flow];
    if (chosen && (from === chosen.cell || to.includes(chosen.cell))) drawn.near.push(...elements);
  }
  for (const element of drawn.near) element.classList.add("near");
}

/** Marks what matters with dots of one size at any scale, for when the boxes are too small to see. */
function drawDots(dots, chosen) {
  const classOf = ({ box, light }) => `${data.looks[drawn.looks.get(box) ?? 0].name} ${light}`;
  const path = (name, list) => svg("path", { class: name, d: list.map(({ box }) => `M${box.area.axis} ${box.area.y}h0`).join("") });
  const litLast = dots.toSorted((a, b) => (a.light === "lit") - (b.light === "lit"));
  show(
    drawn.layers.dots,
    [...Map.groupBy(litLast, classOf)].map(([name, list]) => path(name, list)),
    chosen && [path("chosen", [{ box: chosen }]), path(classOf({ box: chosen, light: "lit" }), [{ box: chosen }])],
  );
}

export const closedBoxes = () => [...drawn.boxes.keys()].filter((box) => !box.open);
