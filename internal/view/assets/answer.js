// The switch between overlays, the verdict and the findings.
import { button, byId, faint, html, show } from "./dom.js";
import { actions, data, locate, state } from "./state.js";

const TONE_SIGNS = { good: "●", caution: "▲", bad: "✕" };

/** A small window has a list in place of more tabs than these. */
const MOST_TABS = 4;

const toneSign = (tone) => tone && html("span", { class: `mark ${tone}` }, `${TONE_SIGNS[tone]} `);

export function drawAnswer() {
  const { overlay, picture } = state;
  const tab = (other) =>
    button({ "aria-pressed": other === overlay, title: other.verdict }, () => actions.showOverlay(other), toneSign(other.tone), other.name);
  const option = (other) => html("option", {}, TONE_SIGNS[other.tone], ` ${other.name}: ${other.verdict}`);
  byId("switch").hidden = data.overlays.length < 2;
  byId("switch").classList.toggle("many", data.overlays.length > MOST_TABS);
  show(byId("overlays"), data.overlays.map(tab));
  show(byId("overlay-list"), data.overlays.map(option));
  byId("overlay-list").selectedIndex = data.overlays.indexOf(overlay);
  byId("overlay-list").onchange = ({ target }) => actions.showOverlay(data.overlays[target.selectedIndex]);
  show(byId("title"), picture.title);
  byId("verdict").hidden = !overlay.verdict;
  byId("verdict").className = overlay.tone;
  show(byId("verdict"), toneSign(overlay.tone), `${overlay.name}: `, html("b", {}, overlay.verdict));
  show(
    byId("figures"),
    (overlay.figures ?? []).map(({ value, label }) => html("div", {}, html("b", {}, value), html("span", {}, label))),
  );
  drawFindings();
}

function drawFindings() {
  const { findings = [] } = state.overlay;
  const sections = Map.groupBy(findings, ({ section }) => section);
  byId("findings").hidden = findings.length === 0;
  show(
    byId("findings"),
    [...sections].map(([section, list]) => html("section", {}, html("h3", {}, `${section} · ${list.length}`), list.map(cardOf))),
  );
}

function cardOf(finding) {
  finding.card = button(
    { class: `finding plain ${finding.tone}` },
    () => actions.light(finding === state.finding ? null : finding),
    toneSign(finding.tone),
    html("b", {}, finding.message),
    finding.detail && faint(finding.detail),
    finding.remedy && html("span", { class: "remedy" }, "Remedy: ", withCode(finding.remedy)),
  );
  finding.card.disabled = !locate(finding);
  return finding.card;
}

/** Sets flags, and what stands between backticks, as code. */
const withCode = (text) =>
  text.split(/(`[^`]+`|--\w[\w-]*(?: \S+=\w+)?)/).map((part, i) => (i % 2 ? html("code", {}, part.replaceAll("`", "")) : part));

export function highlightFinding() {
  for (const finding of state.overlay.findings ?? []) finding.card.setAttribute("aria-pressed", finding === state.finding);
}
