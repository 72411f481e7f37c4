// The side panel: all that is known of the selection.
import { button, byId, counted, factList, faint, html, show, svg } from "./dom.js";
import { actions, ancestors, data, markOf, signOf, state, tally } from "./state.js";

const MOST_LINKS = 8;

export function drawPanel() {
  const { box, node } = state;
  const content = node >= 0 ? nodeDetails(node) : box?.plan ? groupDetails(box) : box && portDetails(box);
  byId("panel").hidden = !content;
  show(byId("panel"), content && [button({ class: "close", "aria-label": "Close" }, () => actions.select(null), "×"), content]);
}

const part = (title, content) => content && html("section", {}, html("h3", {}, title), content);

/** Lets a long name wrap after its slashes. */
const nameLine = (name) =>
  html(
    "code",
    { class: "faint" },
    name.split(/(?<=.\/)/).map((piece) => [piece, html("wbr")]),
  );

/** Links to the findings that concern the selection, which is a node unless it is -1. */
function findingLinks(concerns, node) {
  const link = (finding) =>
    html(
      "p",
      {},
      button({ class: "link" }, () => actions.light(finding), node >= 0 && finding.origin === node && "Starts here: ", finding.message),
    );
  const sections = Map.groupBy((state.overlay.findings ?? []).filter(concerns), ({ section }) => section);
  return [...sections].map(([section, list]) => part(section, list.map(link)));
}

function nodeDetails(index) {
  const node = state.picture.nodes[index];
  const host = state.picture.cells[node.cell];
  return [
    html("h2", {}, node.op),
    nameLine(`${node.id} ${node.name ?? ""}`),
    host && host.node !== index && html("p", {}, faint("A constant, drawn inside "), nodeLink(host.node)),
    placementOf(markOf(index)),
    findingLinks(({ origin, nodes }) => origin === index || nodes.includes(index), index),
    part("Attributes", node.attributes && factList(node.attributes)),
    part("Cost", node.cost && factList(node.cost)),
    part("Inputs", node.in.length > 0 && node.in.map((value) => valueDetails(value, "out"))),
    part("Outputs", node.out.length > 0 && node.out.map((value) => valueDetails(value, "in"))),
  ];
}

function placementOf({ look, text, reason, becomes }) {
  return (
    text &&
    html(
      "div",
      { class: `placement ${data.looks[look].name}` },
      signOf(look),
      html("b", {}, text),
      reason && html("p", {}, reason),
      becomes && html("p", {}, `The runtime turns it into ${becomes}.`),
    )
  );
}

function groupDetails(group) {
  const { legend = {} } = state.overlay;
  const counts = tally(group).filter(([look]) => legend[look]);
  return [
    html("h2", {}, group.face.title),
    html("code", { class: "faint" }, [...ancestors(group), group].map(({ face }) => face.title).join(" / ")),
    html("p", {}, group.face.note),
    part("Drawn inside", counts.length > 0 && factList(counts.map(([look, count]) => [legend[look], counted(count, "node")]))),
  ];
}

function portDetails({ face, cell }) {
  const title = { input: "Input", output: "Output", cut: "Beyond this picture" }[face.kind];
  const look = state.overlay.classes[cell];
  return [
    html("h2", {}, title),
    look > 0 && placementOf({ look, text: state.overlay.legend[look] }),
    findingLinks(({ ports }) => ports.includes(cell), -1),
    part("Tensor", valueDetails(face.value, "out", "in")),
  ];
}

function nodeLink(index, lead = "") {
  const { op, id } = state.picture.nodes[index];
  return button({ class: "link" }, () => actions.goToNode(index), `${lead}${op} ${id}`);
}

/** Returns, for each value, the nodes that have it among their "in" or their "out". */
function holders(side) {
  const { picture } = state;
  picture.holders ??= {};
  if (!picture.holders[side]) {
    picture.holders[side] = picture.values.map(() => []);
    picture.nodes.forEach((node, index) => {
      for (const value of new Set(node[side])) picture.holders[side][value]?.push(index);
    });
  }
  return picture.holders[side];
}

function valueDetails(index, ...sides) {
  const value = state.picture.values[index];
  if (!value) return html("div", { class: "value faint" }, "omitted");
  const links = sides.flatMap((side) => {
    const nodes = holders(side)[index];
    const link = (node) => nodeLink(node, side === "out" ? "from " : "to ");
    const showRest = ({ target }) => target.replaceWith(...nodes.slice(MOST_LINKS).map(link));
    const more = nodes.length > MOST_LINKS && button({ class: "link more" }, showRest, `and ${nodes.length - MOST_LINKS} more`);
    return [...nodes.slice(0, MOST_LINKS).map(link), more];
  });
  return html(
    "div",
    { class: "value" },
    nameLine(value.name),
    html("code", {}, value.type, value.bytes && faint(` ${value.bytes}`)),
    value.preview && html("code", {}, `= ${value.preview}`),
    value.histogram && histogramOf(value.histogram),
    value.statistics && factList(value.statistics),
    links,
  );
}

function histogramOf({ counts, min, max }) {
  const tallest = Math.max(...counts);
  const bars = counts.map((count, x) => {
    const height = count > 0 ? Math.max(count / tallest, 0.03) : 0;
    return svg("rect", { x, y: 1 - height, width: 0.85, height });
  });
  const ends = (name, ...labels) =>
    html(
      "div",
      { class: name },
      labels.map((label) => html("span", {}, label)),
    );
  const short = (text) => String(Number.isInteger(Number(text)) ? text : Number(Number(text).toPrecision(3)));
  return html(
    "div",
    { class: "histogram", role: "img", "aria-label": `How many elements have each value, from ${min} to ${max}` },
    ends("counts", tallest.toLocaleString("en"), "0"),
    svg("svg", { viewBox: `0 0 ${counts.length} 1`, preserveAspectRatio: "none" }, bars),
    ends("range", short(min), "value", short(max)),
  );
}
