"""Runs the scripts of the GitHub Action and the lines of the pre-commit hooks, as their hosts would."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

import yaml

ROOT = pathlib.Path(__file__).absolute().parents[2]


class Repository(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        (self.folder / "my models" / "v1").mkdir(parents=True)
        for name in ("a.onnx", "my models/v1/b.onnx"):
            shutil.copy(ROOT / "testdata/models/classifier.onnx", self.folder / name)
        (self.folder / "broken.onnxtxt").write_text('<ir_version: 10, opset_import: ["" : 20]> g (float x) => (float y) { y = Neg(z) }')

    def act(self, **inputs: str) -> int:
        action = yaml.safe_load((ROOT / "action.yml").read_text())
        step = action["runs"]["steps"][-1]
        given = {f"${{{{ inputs.{name} }}}}": inputs.get(name, about["default"]) for name, about in action["inputs"].items()}
        env = {name: given[value] for name, value in step["env"].items()}
        env |= {"RUNNER_TEMP": str(self.folder), "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
        line = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(line, cwd=self.folder, env=os.environ | env, capture_output=True, check=False).returncode

    def test_the_action_reports(self) -> None:
        self.assertEqual(self.act(models="a.onnx\r\n\nmy models/**/*.onnx\n", ep="qnn"), 0)
        self.assertEqual((self.folder / "summary").read_text().count("split in 3"), 2)
        report = pathlib.Path((self.folder / "output").read_text().strip().removeprefix("json="))
        self.assertEqual([json.loads(line)["model"] for line in report.read_text().splitlines()], ["a.onnx", "my models/v1/b.onnx"])

    def test_the_action_fails(self) -> None:
        self.assertEqual(self.act(models="a.onnx"), 0)
        self.assertEqual(self.act(models="a.onnx", ep="qnn", flags="--soc v75\n--max-partitions 1"), 1)
        self.assertEqual(self.act(models="broken.onnxtxt"), 1)
        self.assertEqual(self.act(models="*.none"), 2)

    def test_the_hooks(self) -> None:
        hooks = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
        for name, arguments, status in [
            ("onnxtool-check", "a.onnx", 0),
            ("onnxtool-check", "a.onnx broken.onnxtxt", 1),
            ("onnxtool-compat", "--ep=cpu --min-coverage=100 a.onnx", 0),
            ("onnxtool-compat", "--ep=qnn --min-coverage=100 a.onnx", 1),
        ]:
            self.assertTrue(re.search(hooks[name]["files"], "a.onnx") and not re.search(hooks[name]["files"], "a.onnx.data"))
            done = subprocess.run(f"{hooks[name]['entry']} {arguments}".split(), cwd=self.folder, capture_output=True, check=False)
            self.assertEqual(done.returncode, status, done)
