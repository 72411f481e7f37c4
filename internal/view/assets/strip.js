// The model from left to right in execution order, with each node as wide as its work.
import { byId, counted, faint, html, show, svg } from "./dom.js";
import { drawPlot } from "./plot.js";
import { actions, data, isNotable, markOf, signOf, state } from "./state.js";

/** The share of the width that goes by MACs or time. The rest is spread evenly, so that every node can be seen. */
const BY_WORK = 0.75;
const TAB = 8;

let pieces = [];
let hint = "";

function cutPieces() {
  const { cells, nodes } = state.picture;
  const { times } = state.overlay;
  const workOf = (cell, node) => (times ? times[cell] : nodes[node]?.work) ?? 0;
  const all = cells.map(({ node }, cell) => ({ cell, node, work: workOf(cell, node) })).filter(({ node }) => node >= 0);
  // An error arises in a cheap node as well as in a costly one.
  const work = state.overlay.readings ? 0 : all.reduce((sum, piece) => sum + piece.work, 0);
  const share = work > 0 ? BY_WORK : 0;
  let end = 0;
  for (const piece of all) {
    piece.start = end;
    end += (share * piece.work) / (work || 1) + (1 - share) / all.length;
    piece.end = end;
  }
  hint = work > 0 ? `Execution order, sized by ${times ? "time" : "MACs"}` : "Execution order";
  if (state.overlay.readings) hint += ". Line: SQNR, worse upwards. Bars: share of the outputs' error";
  return all;
}

/** Joins neighbours that look alike, but leaves a wide node a bar of its own. */
function barsOf(width) {
  const bars = [];
  for (const { cell, start, end } of pieces) {
    const bar = { look: state.overlay.classes[cell], dim: state.lit?.has(cell) === false, x: start * width, end: end * width };
    const last = bars.at(-1);
    bar.wide = bar.end - bar.x > 5;
    if (last?.look === bar.look && last.dim === bar.dim && !last.wide && !bar.wide) last.end = bar.end;
    else bars.push(bar);
  }
  return bars.sort((a, b) => b.dim - a.dim || a.look - b.look);
}

export function drawStrip() {
  drawPlot(pieces); // which moves the strip
  const { clientWidth: width, clientHeight: height } = byId("strip");
  const rects = barsOf(width).map(({ look, dim, x, end, wide }) => {
    const bar = { class: `${data.looks[look].name} ${dim ? "dim" : ""} ${wide ? "wide" : ""}`, x, width: end - x - (wide ? 1 : 0) };
    // What matters has a tab on top, which shows however thin the bar is, and without colour.
    const tab = isNotable(look) && svg("rect", { ...bar, width: Math.max(bar.width, 2), height: TAB });
    return [svg("rect", { ...bar, y: TAB, height: height - TAB - 4 }), tab];
  });
  const chosen = pieces.find(({ cell }) => cell === state.box?.cell);
  const cursor =
    chosen &&
    svg("rect", {
      class: "cursor",
      x: chosen.start * width - 3,
      y: height - 2,
      width: (chosen.end - chosen.start) * width + 6,
      height: 4,
      rx: 2,
    });
  show(byId("strip"), svg("svg", {}, rects, cursor));
}

export function drawLegend() {
  const { overlay } = state;
  pieces = cutPieces();
  const counts = data.looks.map(() => 0);
  for (const mark of overlay.nodes) counts[overlay.marks[mark].look]++;
  const entries = Object.entries(overlay.legend ?? {}).filter(([look]) => counts[look] > 0);
  show(
    byId("legend"),
    entries.reverse().map(([look, text]) => html("span", {}, signOf(look), `${text} `, faint(counts[look].toLocaleString("en")))),
    entries.length === 0 && html("span", {}, counted(overlay.nodes.length, "node")),
    overlay.copies.length > 0 && html("span", {}, html("span", { class: "mark bad" }, "⇄ "), "Copied"),
    faint(hint),
  );
}

export function startStrip() {
  const strip = byId("strip");
  const pieceAt = (event) => pieces.find(({ end }) => end * strip.clientWidth >= event.clientX - strip.getBoundingClientRect().x);
  const say = (...words) => show(byId("legend").lastChild, words);
  for (const area of [strip, byId("plot")]) {
    area.addEventListener("click", (event) => {
      const piece = pieceAt(event);
      if (piece) actions.goToCell(piece.cell);
    });
    area.addEventListener("pointermove", (event) => {
      const piece = pieceAt(event);
      const node = state.picture.nodes[piece?.node];
      const reading = node && (state.overlay.readings || state.overlay.times) && markOf(piece.node).text;
      if (node) say(signOf(state.overlay.classes[piece.cell]), `${node.op} ${node.name ?? node.id}`, reading && `: ${reading}`);
    });
    area.addEventListener("pointerleave", () => say(hint));
  }
  addEventListener("resize", drawStrip);
}
