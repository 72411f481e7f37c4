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

function nodeDetails(index) {
  const node = state.picture.nodes[index];
  const findings = (state.overlay.findings ?? []).filter(({ origin, nodes }) => origin === index || nodes.includes(index));
  const findingLink = (finding) =>
    html(
      "p",
      {},
      button({ class: "link" }, () => actions.light(finding), finding.origin === index && "Starts here: ", finding.message),
    );
  const host = state.picture.cells[node.cell];
  return [
    html("h2", {}, node.op),
    nameLine(`${node.id} ${node.name ?? ""}`),
    host && host.node !== index && html("p", {}, faint("A constant, drawn inside "), nodeLink(host.node)),
    placementOf(markOf(index)),
    [...Map.groupBy(findings, ({ section }) => section)].map(([section, list]) => part(section, list.map(findingLink))),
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

function portDetails({ face }) {
  const title = { input: "Input", output: "Output", cut: "Beyond this picture" }[face.kind];
  return [html("h2", {}, title), part("Tensor", valueDetails(face.value, "out", "in"))];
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
    const shown = nodes.slice(0, MOST_LINKS).map((node) => nodeLink(node, side === "out" ? "from " : "to "));
    return [...shown, nodes.length > MOST_LINKS && faint(`and ${nodes.length - MOST_LINKS} more`)];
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

function histogramOf(counts) {
  const tallest = Math.max(...counts);
  const bars = counts.map((count, x) => {
    const height = count > 0 ? Math.max(count / tallest, 0.03) : 0;
    return svg("rect", { x, y: 1 - height, width: 0.85, height });
  });
  return svg("svg", { class: "histogram", viewBox: `0 0 ${counts.length} 1`, preserveAspectRatio: "none" }, bars);
}
