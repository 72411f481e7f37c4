// Ask ONNX Runtime's WebNN provider which nodes it takes. The provider is the real one, from onnxruntime-web, and the browser is a
// stand-in: it offers every type, checks a few demands of the WebNN specification, and computes nothing.
// Paths of models come on the standard input, and each gets a line of JSON, as `onnxtool probe --judge` expects.
//
// ORT_WEB names the package's folder.
//
//     python tools/profiles/update.py webnn 1.31.1 --probe '--dtype float32 --template types,forms'

import fs from "node:fs";
import { basename, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";

setFlagsFromString("--liftoff-only --wasm-lazy-compilation --wasm-lazy-validation"); // it starts in a second

const dataTypes = ["float32", "float16", "int32", "uint32", "int64", "uint64", "int8", "uint8", "int4", "uint4"];

// The ranks that the specification allows for an operator's first operands.
const ranks = { matmul: [2, 8], triangular: [2, 8], gemm: [0, 2] };
for (const name of ["conv2d", "convTranspose2d", "averagePool2d", "l2Pool2d", "maxPool2d", "resample2d", "instanceNormalization"]) {
  ranks[name] = [4, 4];
}

const limitsOf = (name) => {
  const limits = ([min, max]) => ({ dataTypes, rankRange: { min, max } });
  const operand = (key) => limits((["input", "a", "b", "filter"].includes(key) && ranks[name]) || [0, 8]);
  return new Proxy(limits([0, 8]), { get: (own, key) => own[key] ?? operand(key) });
};

class MLContext {
  opSupportLimits = () => new Proxy({ preferredInputLayout: "nchw" }, { get: (own, name) => own[name] ?? limitsOf(name) });
}

// An operand's shape is known only where it is stated.
class MLOperand {
  constructor(shape) {
    this.shape = shape && [...shape];
  }
}

function demand(holds, message) {
  if (!holds) throw new TypeError(message);
}

const count = (shape) => shape.reduce((product, size) => product * size, 1);

function quantized(input, scale, zero) {
  demand(!scale.shape || !zero.shape || String(scale.shape) === String(zero.shape), "the scale and the zero point differ in shape");
  demand(!scale.shape || !input.shape || scale.shape.length === input.shape.length, "the scale and the input differ in rank");
  return new MLOperand(input.shape);
}

const operators = {
  input: (_, { shape }) => new MLOperand(shape),
  constant: ({ shape }) => new MLOperand(shape ?? []),
  cast: (input) => new MLOperand(input.shape),
  quantizeLinear: quantized,
  dequantizeLinear: quantized,
  reshape(input, shape) {
    demand(!input.shape || count(input.shape) === count(shape), "a reshape changes the number of elements");
    return new MLOperand(shape);
  },
  slice(input, starts) {
    demand(!input.shape || starts.length === input.shape.length, "a slice has not one start for each axis");
    return new MLOperand();
  },
  split: (_, parts) => Array.from({ length: parts.length ?? parts }, () => new MLOperand()),
  gru: () => [new MLOperand(), new MLOperand()],
  lstm: () => [new MLOperand(), new MLOperand(), new MLOperand()],
  build: async () => ({}),
};

Object.assign(globalThis, {
  MLContext,
  GPUDevice: class {},
  MLTensor: class {},
  MLGraphBuilder: function () {
    return new Proxy(operators, { get: (own, name) => own[name] ?? (() => new MLOperand()) });
  },
});
Object.defineProperty(globalThis, "navigator", { value: { ml: { createContext: async () => new MLContext() } } });

// The runtime writes its log straight to the file descriptors.
const { readFileSync, writeSync } = fs;
let log = "";
fs.writeSync = (_, text) => (log += text);

const dist = resolve(process.env.ORT_WEB, "dist");
const ort = await import(pathToFileURL(resolve(dist, "ort.all.min.mjs")));
ort.env.logLevel = "verbose";
ort.env.wasm.numThreads = 1;
ort.env.wasm.wasmBinary = readFileSync(resolve(dist, "ort-wasm-simd-threaded.jsep.wasm"));
ort.env.wasm.wasmPaths = `${pathToFileURL(dist)}/`;
console.debug = console.log = console.info = console.warn = () => {};

// placed returns the operator and the name of each node that the log lists under a provider.
function placed(provider) {
  const heading = log.match(new RegExp(`Node\\(s\\) placed on \\[${provider}ExecutionProvider\\]. Number of nodes: (\\d+)\n`));
  const lines = heading ? log.slice(heading.index + heading[0].length).split("\n", Number(heading[1])) : [];
  return lines.map((line) => line.match(/\] +(\S+) \((.*)\)$/).slice(1));
}

async function ask(path) {
  log = "";
  const weights = `${path}.data`;
  const externalData = fs.existsSync(weights) ? [{ path: basename(weights), data: readFileSync(weights) }] : [];
  const options = { executionProviders: ["webnn"], graphOptimizationLevel: "basic", logSeverityLevel: 0, externalData };
  await (await ort.InferenceSession.create(readFileSync(path), options)).release();
  const offered = [...new Set([...log.matchAll(/ name: \[(.*)\] supported: \[/g)].map((match) => match[1]))];
  const whole = log.match(/All nodes placed on \[WebNNExecutionProvider\]. Number of nodes: (\d+)/);
  const partitions = Number(whole?.[1] ?? placed("WebNN").filter(([op]) => op.startsWith("WEBNN")).length);
  const left = partitions ? placed("CPU").map(([, name]) => name) : offered;
  return { partitions, taken: offered.filter((name) => !left.includes(name)), left };
}

for await (const path of createInterface({ input: process.stdin })) {
  const answer = await ask(path).catch((error) => ({ failure: String(error.message ?? error) }));
  writeSync(1, `${JSON.stringify(answer)}\n`);
}
