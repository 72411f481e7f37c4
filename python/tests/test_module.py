"""Runs against the installed module, with onnx, ONNX Runtime and the QNN provider beside it."""

import contextlib
import datetime
import gc
import html
import importlib.util
import io
import json
import pathlib
import pickle
import re
import subprocess
import sys
import tempfile
import types
import unittest
import warnings
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy
import onnx
import onnxruntime
import onnxtool
from onnxtool import _process

MODELS = pathlib.Path(__file__).absolute().parents[2] / "testdata" / "models"
CLASSIFIER = MODELS / "classifier.onnx"
CHIP = "SC8380XP"


def parse(graph: str) -> onnx.ModelProto:
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 20]>' + graph)


def scale() -> onnx.ModelProto:
    return parse("g (float[n,2] x) => (float[n,2] y) <float[2] w = {2, 3}> { h = Mul(x, w)  i = Identity(h)  y = Relu(i) }")


def images(count: int) -> Iterator[Any]:
    shape = onnxtool.inspect(CLASSIFIER).inputs[0].shape
    for seed in range(count):
        yield numpy.random.default_rng(seed).standard_normal(shape).astype(numpy.float32)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="a b ü ", ignore_cleanup_errors=True)
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    @contextlib.contextmanager
    def fails(self, code: str, text: str = "") -> Iterator[None]:
        with self.assertRaisesRegex(onnxtool.Error, text) as caught:
            yield
        self.assertEqual(caught.exception.code, code, caught.exception)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, code)


class Results(Case):
    def test_every_command_is_a_function(self) -> None:
        usage = subprocess.run([sys.executable, "-m", "onnxtool", "--help"], capture_output=True, text=True, check=True).stdout
        commands = set(re.findall(r"^  (\w+) ", usage.partition("\nCommands:")[2], re.MULTILINE)) - {"help", "completion"}
        self.assertEqual(commands, {name for name in onnxtool.__all__ if name.islower()} - {"session"})

    def test_several_chips_are_a_list(self) -> None:
        report = onnxtool.compat(CLASSIFIER, ep="qnn", soc=["SM8635", "SM8750"])
        self.assertEqual([(target.soc, target.loads) for target in report.targets], [("SM8635", False), ("SM8750", True)])

    def test_a_result_is_the_report_and_the_json(self) -> None:
        report = onnxtool.compat(CLASSIFIER, ep="qnn")
        self.assertEqual(report.targets[0].partitions, 3)
        self.assertIn("targets", dir(report))
        line = [_process.executable(), "compat", "--ep", "qnn", str(CLASSIFIER)]
        self.assertEqual(str(report), subprocess.check_output(line).decode().rstrip())
        self.assertEqual(json.loads(json.dumps(report)), json.loads(subprocess.check_output([*line, "--format", "json"])))
        self.assertEqual(str(pickle.loads(pickle.dumps(report))), str(report))
        with self.assertRaisesRegex(AttributeError, "partitions"):
            _ = report.targets[0].partition

    def test_a_field_named_like_a_method(self) -> None:
        self.assertEqual(onnxtool.inspect(scale(), tensor="w").values, [2, 3])
        self.assertIn(1, onnxtool.version().values())

    def test_a_no_is_false(self) -> None:
        self.assertTrue(onnxtool.check(scale()))
        broken = onnxtool.check(parse("g (float[2] x) => (float[2] y) { y = Add(x, ghost) }"))
        self.assertFalse(broken or broken.ok)
        self.assertIn("ghost", broken.findings[0].message)
        self.assertFalse(onnxtool.compat(CLASSIFIER, ep="qnn", max_partitions=1))

    def test_failures_have_codes(self) -> None:
        with self.fails("not-found", "absent.onnx"):
            onnxtool.inspect("-absent.onnx")
        with self.fails("not-a-model"):
            onnxtool.inspect(b"not a model")
        with self.fails("usage", "--min-coverag"):
            onnxtool.compat(CLASSIFIER, min_coverag=1)
        with self.fails("usage", "qnn"):
            onnxtool.compat(CLASSIFIER, ep="qmn")
        with self.fails("usage", "once for each"):
            onnxtool.check(MODELS / "*.onnx")
        with self.fails("usage", "--format"):
            onnxtool.check(CLASSIFIER, format="json")
        with self.fails("usage", "as a string"):
            onnxtool.compat(CLASSIFIER, ep="cuda", ort_version=1.30)
        with self.fails("usage", "save_as_external_data"):
            onnxtool.check(mock.Mock(spec=["SerializeToString"], SerializeToString=mock.Mock(side_effect=ValueError)))
        with self.assertRaisesRegex(TypeError, "ModelProto"):
            onnxtool.check([CLASSIFIER])  # type: ignore[arg-type]

    def test_warnings_point_at_the_caller(self) -> None:
        with self.assertWarnsRegex(onnxtool.CommandWarning, "deprecated") as caught:
            onnxtool.compat(CLASSIFIER, ep="vitis")
        self.assertEqual(caught.filename, __file__)

    def test_progress_is_passed_on_without_escape_codes(self) -> None:
        chunks = [b"\r\x1b[Kworking (1 s)", b"\r\x1b[Kwarning: caf\xc3", b"\xa9\n\r\x1b[Kwriting (2 s)", b"\r\x1b[K", b""]
        with contextlib.redirect_stderr(io.StringIO()) as shown:
            log = _process._follow(mock.Mock(read=mock.Mock(side_effect=chunks)))
        self.assertEqual(log, ["warning: café"])
        self.assertRegex(shown.getvalue(), r"^\r+working \(1 s\)\r +\r[^\x1b]*writing \(2 s\)\r {13}\r$")

    def test_a_notebook_shows_reports_and_pages(self) -> None:
        model = scale()
        model.graph.name = model.graph.node[0].name = '"><i>'
        self.assertIn("&quot;&gt;&lt;i&gt;", onnxtool.inspect(model, nodes=True)._repr_html_())
        with mock.patch.dict(sys.modules, ipykernel=types.ModuleType("ipykernel")):
            page = onnxtool.view(model, ep="qnn")
        frame = re.fullmatch(r'<iframe [^<>]*sandbox="allow-scripts"[^<>]* srcdoc="([^"<>]*)"></iframe>', page._repr_html_())
        assert frame
        self.assertEqual(html.unescape(frame[1]), page.paths[0].read_text(encoding="utf-8"))


class Rewrites(Case):
    def test_a_model_comes_back(self) -> None:
        simple = onnxtool.simplify(scale(), dim={"n": numpy.int64(4)}).load()
        self.assertEqual([node.op_type for node in simple.graph.node], ["Mul", "Relu"])
        self.assertEqual(simple.graph.input[0].type.tensor_type.shape.dim[0].dim_value, 4)

    def test_results_chain_and_tidy_up(self) -> None:
        outside = onnxtool.convert(CLASSIFIER, threshold=0, external_data=True, fp16=False, opset=None)
        fitted = onnxtool.fit(outside, self.folder / "npu.onnx", ep="qnn", verify=True, no_compile=True, timeout=600)
        self.assertTrue(outside.output.data_files)
        temporary = pathlib.Path(outside).parent
        del outside
        gc.collect()
        self.assertFalse(temporary.exists())
        self.assertEqual(fitted.paths, [self.folder / "npu.onnx"])
        self.assertTrue(onnxtool.diff(CLASSIFIER, fitted, run=True, timeout=datetime.timedelta(minutes=10)))
        onnx.checker.check_model(fitted.load())

    def test_flags_take_lists_dicts_and_arrays(self) -> None:
        edited = onnxtool.edit(scale(), import_weight={"w": numpy.array([5, 7], numpy.float32)}, shape={"x": (3, 2)}, add_output=["h", "i"])
        self.assertEqual(onnxtool.inspect(edited, tensor="w").values, [5, 7])
        self.assertEqual([(o.name, o.shape) for o in onnxtool.inspect(edited).outputs], [(name, [3, 2]) for name in "yhi"])

    def test_parts(self) -> None:
        parts = onnxtool.extract(scale(), split_at="h")
        with self.fails("usage", "2 models"):
            parts.load()
        paths = parts.paths
        del parts
        gc.collect()
        self.assertTrue(onnxtool.diff(scale(), onnxtool.merge(*paths), run=True))
        with self.fails("usage", "nothing was written"):
            onnxtool.simplify(scale(), dry_run=True).load()

    def test_a_rewrite_that_does_not_pass_raises(self) -> None:
        with self.fails("not-passed", "n=N"):
            onnxtool.fit(scale(), ep="qnn", min_coverage=100)

    def test_samples(self) -> None:
        relu = parse('g (float[2] "a/file") => (float[2] y) { y = Relu("a/file") }')
        same = parse('g (float[2] "a/file") => (float[2] y) { y = Identity("a/file") }')
        high, low = numpy.array([1.0, 2.0]), numpy.array([1.0, -2.0])
        numpy.save(self.folder / "low.npy", low)
        feeds: list[tuple[onnxtool.Flag, bool]] = [
            (high, True),
            (low, False),
            ({"a/file": [1, 2]}, True),
            ([{"a/file": high}, {"a/file": high}], True),
            (iter([high, low]), False),
            ({"a/file": self.folder / "low.npy"}, False),
        ]
        for feed, agree in feeds:
            with self.subTest(feed):
                self.assertEqual(onnxtool.diff(relu, same, run=True, feed=feed).ok, agree)
        with self.fails("usage", "no sample"):
            onnxtool.diff(relu, same, run=True, feed=[])


class Sessions(Case):
    def test_on_the_cpu(self) -> None:
        session = onnxtool.session(scale(), ep="cpu", dim={"n": 1})
        self.assertEqual(session.get_inputs()[0].shape, [1, 2])
        self.assertEqual(session.run(None, {"x": numpy.ones((1, 2), numpy.float32)})[0].tolist(), [[2, 3]])

    def test_a_fallback_is_never_silent(self) -> None:
        with self.assertWarnsRegex(onnxtool.CommandWarning, "falling back"):
            self.assertEqual(onnxtool.session(scale(), ep="nnapi").get_providers(), ["CPUExecutionProvider"])
        with self.fails("strict", "nnapi"):
            onnxtool.session(scale(), ep="nnapi", strict=True)
        with self.fails("usage", "shape"):
            onnxtool.session(scale(), shape={"x": (1, 2)})
        with self.fails("no-target", "ghost"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            onnxtool.session(parse("g (float[2] x) => (float[2] y) { y = Add(x, ghost) }"))


@unittest.skipUnless(importlib.util.find_spec("onnxruntime_qnn"), "the QNN provider is not installed")
class Npu(Case):
    def test_from_float_to_a_compiled_model_that_runs(self) -> None:
        quantized = onnxtool.quantize(CLASSIFIER, ep="qnn", soc=CHIP, feed=images(32), quick=True)
        compiled = onnxtool.compile(quantized, self.folder / "ctx.onnx", ep="qnn", soc=CHIP)
        reference = onnxruntime.InferenceSession(CLASSIFIER)
        sample = {reference.get_inputs()[0].name: next(images(1))}
        for model in (quantized, compiled):
            options = onnxruntime.SessionOptions()
            options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
            session = onnxtool.session(model, options, emulate=CHIP, strict=True)
            self.assertIn("QNNExecutionProvider", [part.ep_name for part in session.get_provider_graph_assignment_info()])
            numpy.testing.assert_allclose(session.run(None, sample)[0], reference.run(None, sample)[0], atol=0.02)
