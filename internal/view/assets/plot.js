// The error along the model, above the strip: a line for each value's SQNR, and a bar for its share of the outputs' error.
import { byId, show, svg } from "./dom.js";
import { data, state } from "./state.js";

const GRID_DECIBELS = 20;
const LABELLED_SHARE = 0.1;
const LABEL_WIDTH = 34;

export function drawPlot(pieces) {
  const plot = byId("plot");
  const { readings, classes } = state.overlay;
  plot.hidden = !readings;
  if (!readings) return;
  const { clientWidth: width, clientHeight: height } = plot;
  const middles = new Map(pieces.map(({ cell, start, end }) => [cell, ((start + end) / 2) * width]));
  const points = readings.filter(({ cell }) => middles.has(cell)).map((reading) => ({ ...reading, x: middles.get(reading.cell) }));
  const worst = points.reduce((least, { sqnr }) => Math.min(least, sqnr), 0);
  const best = points.reduce((most, { sqnr }) => Math.max(most, Math.ceil(sqnr / GRID_DECIBELS) * GRID_DECIBELS), GRID_DECIBELS);
  const yOf = (sqnr) => ((sqnr - worst) / (best - worst)) * height;
  const levels = Array.from({ length: best / GRID_DECIBELS + 1 }, (_, i) => i * GRID_DECIBELS);
  const thickness = Math.min(Math.max(width / pieces.length - 1, 3), 14);
  const bars = points.filter(({ share }) => share > 0);
  const labelled = [];
  for (const bar of bars.toSorted((a, b) => b.share - a.share)) {
    if (bar.share >= LABELLED_SHARE && labelled.every(({ x }) => Math.abs(x - bar.x) > LABEL_WIDTH)) labelled.push(bar);
  }
  show(
    plot,
    svg(
      "svg",
      {},
      levels.map((level) => svg("line", { x2: width, y1: yOf(level), y2: yOf(level) })),
      bars.map(({ cell, x, share }) =>
        svg("rect", {
          class: data.looks[classes[cell]].name,
          x: x - thickness / 2,
          y: height * (1 - share),
          width: thickness,
          height: height * share,
        }),
      ),
      svg("polyline", { points: points.map(({ x, sqnr }) => `${x},${yOf(sqnr)}`).join(" ") }),
      levels.map((level) => svg("text", { "text-anchor": "end", x: -8, y: yOf(level) + 3 }, `${level} dB`)),
      labelled.map(({ x, share }) =>
        svg("text", { class: "share", "text-anchor": "middle", x, y: height * (1 - share) - 3 }, `${Math.round(share * 100)}%`),
      ),
    ),
  );
}
