// Drives the pages of `view` and `diff` in headless Chromium, and times Piper's.
//
//   node drive.js ONNXTOOL MODEL-FOLDER MARKUP-MODEL OUTPUT-FOLDER
//
// The pages, and a light and a dark screenshot of each, go to the output folder.
const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const { existsSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [onnxtool, models, markupModel, output] = process.argv.slice(2);
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const VIEWPORT = { width: 1400, height: 860 };

const modelPath = (name) => path.join(models, `${name}.onnx`);

/** Runs a command that writes a page, and returns the page's address. */
function write(name, status, ...args) {
  const file = path.resolve(output, `${name}.html`);
  const result = spawnSync(onnxtool, [...args, "-o", file], { encoding: "utf8" });
  assert.equal(result.status, status, result.stderr);
  return pathToFileURL(file).href;
}

/** Opens a page for a test, which fails on any message in the console and on any other request. */
async function visit(page, address, test) {
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => request.url() !== address && faults.push(`request for ${request.url()}`));
  await page.goto(address);
  try {
    await test();
  } finally {
    assert.deepEqual(faults, []);
    await page.removeAllListeners();
  }
  console.log("ok", path.basename(address));
}

const count = (page, selector) => page.locator(selector).count();
const text = (page, selector) => page.locator(selector).textContent();

async function photograph(page, name) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: path.join(output, `${name}-${colorScheme}.png`) });
  }
}

async function expectNoOverlap(page) {
  const overlapping = await page.evaluate(() => {
    const areas = [...document.querySelectorAll(".box > .body, .frame > .border")].map((element) => {
      const { e: x, f: y } = element.parentNode.transform.baseVal[0].matrix;
      return {
        x,
        y,
        right: x + element.width.baseVal.value,
        bottom: y + element.height.baseVal.value,
        isFrame: element.matches(".border"),
      };
    });
    const meet = (a, b) => a.x < b.right && b.x < a.right && a.y < b.bottom && b.y < a.bottom;
    const holds = (a, b) => a.isFrame && a.x < b.x && b.right < a.right && a.y < b.y && b.bottom < a.bottom;
    return areas.filter((a) => areas.some((b) => a !== b && meet(a, b) && !holds(a, b) && !holds(b, a))).length;
  });
  assert.equal(overlapping, 0);
}

async function expandAScope(page) {
  await page.click("#collapse");
  await page.click("#fit");
  const closed = await count(page, ".box");
  await page.locator(".box.group").first().click();
  assert.equal(await count(page, ".frame"), 1);
  assert.ok((await count(page, ".box")) > closed);
  await page.locator(".handle text").click();
  assert.equal(await count(page, ".box"), closed);
}

async function searchFor(page, op, look) {
  await page.keyboard.press("/");
  await page.keyboard.type(op);
  await page.keyboard.press("Enter");
  assert.equal(await text(page, "#panel h2"), op);
  assert.equal(await text(page, ".box.chosen .title"), op);
  await look?.();
  const found = await text(page, "#panel");
  await page.keyboard.press("ArrowDown");
  assert.notEqual(await text(page, "#panel"), found);
  await page.keyboard.press("Escape");
  assert.equal(await count(page, ".box.chosen, .box.lit"), 0);
}

async function clickACause(page) {
  await page.locator(".finding").first().click();
  assert.equal(await count(page, ".box.chosen.lit"), 1);
  assert.ok((await text(page, "#panel")).includes(await text(page, '.finding[aria-pressed="true"] b')));
}

async function tour(page, name, op, more) {
  await visit(page, write(name, 0, "view", "--ep", "qnn", modelPath(name)), async () => {
    assert.match(await text(page, "#verdict"), /qnn.*: \w/);
    await expandAScope(page);
    await searchFor(page, op);
    if ((await count(page, ".finding")) > 0) await clickACause(page);
    else assert.match(await text(page, "#verdict"), /whole/);
    await photograph(page, name);
    for (const grouping of ["#by-scope", "#by-partition"]) {
      await page.click(grouping);
      await page.click("#expand");
      assert.equal(await count(page, ".box.group"), 0);
      await expectNoOverlap(page);
    }
    await more?.(page);
  });
}

async function switchTargets(page) {
  await visit(page, write("targets", 0, "view", "--ep", "qnn,cpu", modelPath("gated-if")), async () => {
    assert.ok((await count(page, ".box.cpu")) > 0 && (await count(page, ".line.copy")) > 0);
    await page.locator("#overlays button").last().click();
    assert.match(await text(page, "#verdict"), /cpu.*whole/);
    assert.equal(await count(page, ".box.cpu, .line.copy"), 0);
  });
}

async function followChanges(page) {
  await visit(page, write("diff", 1, "diff", modelPath("yolo-nms"), modelPath("yolo-raw")), async () => {
    await page.locator(".finding", { hasText: "removed after" }).first().click();
    assert.match(await text(page, "#verdict"), /Before/);
    assert.equal(await count(page, ".box.chosen.deleted"), 1);
    await photograph(page, "diff");
  });
  const pair = [modelPath("squeezenet-op11"), modelPath("squeezenet-qdq-u8u8")];
  await visit(page, write("culprits", 1, "diff", ...pair, "--run", "--min-sqnr", "99"), async () => {
    assert.match(await text(page, "#verdict"), /Error/);
    assert.ok((await count(page, "#plot polyline")) === 1 && (await count(page, "#plot rect")) > 0);
    await page.locator(".finding").first().click();
    assert.match(await text(page, "#panel"), /causes .* of the error/);
    await photograph(page, "culprits");
    await page.locator("#overlays button", { hasText: "After" }).click();
    assert.ok(await page.locator("#plot").isHidden());
  });
}

/** Whether an element lies wholly in the window, with nothing on top of its middle. */
const isReachable = (locator) =>
  locator.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const inside = left >= 0 && top >= -1 && right <= innerWidth && bottom <= innerHeight + 1;
    return inside && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });

const selection = (page) => page.locator(".box.chosen");

async function useSmallWindows(page) {
  await visit(page, write("all-targets", 0, "view", modelPath("yolo-nms")), async () => {
    for (const [width, height] of [
      [375, 667],
      [667, 375],
      [790, 720],
      [1000, 720],
    ]) {
      await page.setViewportSize({ width, height });
      await page.reload();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      assert.ok((await count(page, "#overlay-list option")) > 20);
      if (await page.locator("#overlay-list").isVisible()) await page.selectOption("#overlay-list", { index: 1 });
      else await page.locator("#overlays button").nth(1).click();
      assert.match(await text(page, "#verdict"), /qnn:gpu/);
      await clickACause(page);
      await page.screenshot({ path: path.join(output, `small-${width}.png`) });
      const stage = await page.locator("#stage").boundingBox();
      assert.ok(stage.height >= height * 0.45 && stage.width >= 360);
      for (const part of [selection(page), ...(await page.locator("#search, #stage .buttons button, .close").all())]) {
        assert.ok(await isReachable(part), `${part} is hidden at ${width} by ${height}`);
      }
    }
    await page.setViewportSize(VIEWPORT);
    await keepThePlace(page);
  });
}

async function keepThePlace(page) {
  await page.keyboard.press("Escape");
  await page.click("#by-partition");
  await page.fill("#search", "Sigmoid");
  await page.keyboard.press("Enter");
  const [details, spot] = [await text(page, "#panel code.faint >> nth=0"), await selection(page).boundingBox()];
  const distance = async () => {
    const { x, y, width } = await selection(page).boundingBox();
    return Math.hypot(x + width / 2 - spot.x - spot.width / 2, y - spot.y);
  };
  for (const target of ["cpu:cpu", "onnxgo", "dml", "qnn:npu"]) {
    await page.locator("#overlays button", { hasText: target }).first().click();
    assert.equal(await text(page, "#panel code.faint >> nth=0"), details);
    assert.ok((await distance()) < 3, target);
    assert.equal(await count(page, ".box.chosen.lit"), 1);
  }
  assert.equal(await page.getAttribute("#by-partition", "aria-pressed"), "true");
  for (const key of "++++--------") {
    await page.keyboard.press(key);
    assert.ok((await distance()) < 5, key);
  }
}

async function surveyALargeGraph(page) {
  await page.click("#by-scope");
  await searchFor(page, "Cast", async () => assert.match(await text(page, "#panel .facts >> nth=0"), /to(float|int|bool)/));
  await page.keyboard.press("/");
  await page.keyboard.type("Mul");
  assert.match(await text(page, "#results > .faint"), /^The first 60 of [\d,]+ results$/);
  await page.click("#results .link");
  assert.equal(await count(page, ".result"), 120);
  await page.keyboard.press("Enter");
  await page.click("#fit");
  await photograph(page, "survey");
  assert.ok((await page.locator("#scene").boundingBox()).width > 200);
  for (const dots of [".dots .chosen", ".dots .cpu"]) {
    assert.notEqual(await page.locator(dots).first().getAttribute("d"), "");
    assert.equal(await page.locator(".dots").evaluate((element) => getComputedStyle(element).display), "inline");
  }
  await page.click("#canvas");
  assert.ok(await isReachable(selection(page)));
}

/** Saves a model that is given in ONNX's text syntax. */
function textModel(name, graph) {
  const file = path.join(output, `${name}.onnxtxt`);
  writeFileSync(file, `<ir_version: 10, opset_import: ["" : 20]> g ${graph}`);
  return file;
}

async function compareInterfaces(page) {
  const before = textModel(
    "before",
    "(float[1,4] x) => (float[1,4] y, float[1,4] old) { a = Relu(x) b = Elu<alpha = 1.0>(a) y = Tanh(b) old = Neg(a) }",
  );
  const after = textModel("after", "(float[2,4] x) => (float[2,4] y) { a = Relu(x) b = Elu<alpha = 2.0>(a) y = Tanh(b) }");
  await visit(page, write("interface", 1, "diff", before, after), async () => {
    const follow = async (card, side, box) => {
      await page.locator(".finding", { hasText: card }).first().click();
      assert.match(await text(page, "#verdict"), side);
      assert.equal(await count(page, `.box.chosen${box}`), 1, card);
    };
    const turnTo = (side) => page.locator("#overlays button", { hasText: side }).click();
    await follow('input "x"', /After/, ".input.changed");
    await turnTo("Before");
    assert.equal(await count(page, ".box.chosen.input.changed"), 1);
    await follow("alpha", /Before/, ".node.changed");
    await turnTo("After");
    assert.match(await text(page, "#panel"), /Elu.*alpha2/);
    await follow('output "old"', /Before/, ".output.deleted");
    await photograph(page, "interface");
    await follow("Neg", /Before/, ".node.deleted");
    await turnTo("After");
    assert.equal(await selection(page).count(), 0);
    await turnTo("Before");
    assert.equal(await text(page, "#panel h2"), "Neg");
  });
}

async function readThePanel(page) {
  const readers = Array.from({ length: 12 }, (_, i) => `n${i}`);
  const weights = Array.from({ length: 20 }, (_, i) => i - 4.5);
  const nodes = `h = Mul(x, w) ${readers.map((name) => `${name} = Neg(h)`).join(" ")} y = Sum(${readers})`;
  const model = textModel("readers", `(float[20] x) => (float[20] y) <float[20] w = {${weights}}> { ${nodes} }`);
  await visit(page, write("readers", 0, "view", "--ep", "cpu", model), () =>
    searchFor(page, "Mul", async () => {
      assert.deepEqual(await page.locator(".histogram span").allTextContents(), ["1", "0", "-4.5", "value", "14.5"]);
      await page.click(".more");
      assert.equal(await page.locator("#panel .link", { hasText: "to Neg" }).count(), readers.length);
      await photograph(page, "readers");
    }),
  );
}

async function readMarkup(page) {
  await visit(page, write("markup", 0, "view", "--ep", "qnn", markupModel), async () => {
    await page.fill("#search", "</script>");
    await page.keyboard.press("Enter");
    for (const part of ["#scene", "#results", "#panel"]) assert.ok((await text(page, part)).includes("</script><i>out</i>"));
    assert.equal(await count(page, "i"), 0);
  });
}

/** Returns the milliseconds until a click on a cause has been painted: by the clock, and of the page's own process. */
async function timeUntilUsable(browser, address) {
  const page = await browser.newPage({ viewport: VIEWPORT });
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  await page.goto(address);
  const clock = await page.evaluate(async () => {
    document.querySelector(".finding").click();
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    return performance.now();
  });
  const { metrics } = await session.send("Performance.getMetrics");
  await page.close();
  return { clock, processor: 1000 * metrics.find(({ name }) => name === "ProcessTime").value };
}

async function benchmark(browser) {
  const runs = [];
  while (runs.length < 3) {
    const start = performance.now();
    const address = write("benchmark", 0, "view", "--ep", "qnn", modelPath("piper-ljspeech"));
    runs.push({ written: performance.now() - start, ...(await timeUntilUsable(browser, address)) });
  }
  const best = (key) => Math.round(Math.min(...runs.map((run) => run[key])));
  console.log(
    `Piper, best of 3: written in ${best("written")} ms, usable in ${best("clock")} ms (${best("processor")} ms of processor time)`,
  );
}

async function main() {
  const onPath = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "put chromium on PATH, or name the program in CHROMIUM");
  const browser = await chromium.launch({ executablePath, args: OFFLINE });
  try {
    const page = await browser.newPage({ viewport: VIEWPORT });
    await tour(page, "resnet50-fp32", "Conv");
    await tour(page, "swin_t-batch2", "Softmax");
    await tour(page, "gated-if", "Sigmoid");
    await tour(page, "piper-ljspeech", "ConvTranspose", surveyALargeGraph);
    await switchTargets(page);
    await followChanges(page);
    await compareInterfaces(page);
    await useSmallWindows(page);
    await readThePanel(page);
    await readMarkup(page);
    await benchmark(browser);
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
