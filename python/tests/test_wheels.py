"""Reads the wheels in dist/, which the release tool has just written."""

import base64
import email
import hashlib
import pathlib
import re
import unittest
import zipfile

ROOT = pathlib.Path(__file__).absolute().parents[2]


class Wheels(unittest.TestCase):
    def test_each_records_what_it_holds(self) -> None:
        paths = sorted(ROOT.glob("dist/*.whl"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name), zipfile.ZipFile(path) as wheel:
                name, version, _, _, platforms = path.stem.split("-")
                info = f"{name}-{version}.dist-info/"
                expected = {f"{info}RECORD,,"}
                for member in set(wheel.namelist()) - {info + "RECORD"}:
                    data = wheel.read(member)
                    expected.add(
                        f"{member},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}"
                    )
                self.assertEqual(set(wheel.read(info + "RECORD").decode().splitlines()), expected)
                tags = email.message_from_bytes(wheel.read(info + "WHEEL")).get_all("Tag")
                self.assertEqual(tags, [f"py3-none-{platform}" for platform in platforms.split(".")])
                metadata = email.message_from_bytes(wheel.read(info + "METADATA"))
                self.assertEqual((metadata["Name"], metadata["Version"]), (name, version))
                self.assertTrue(all("extra ==" in need for need in metadata.get_all("Requires-Dist", [])))
                self.assertIn(f'__version__ = "{version}"\n', wheel.read("onnxtool/__init__.py").decode())

    def test_the_extras_are_what_the_command_advises(self) -> None:
        extras: dict[str, list[str]] = {}
        for need, extra in re.findall(r'Requires-Dist: (.*); extra == "(.*)"', (ROOT / "python/METADATA").read_text()):
            extras.setdefault(extra, []).append(need)
        advice = (ROOT / "internal/runtime/ort/native/installation.go").read_text()
        advised = dict(re.findall(r'case "(\w+)".*:\s+packages = "(.*)"', advice))
        self.assertEqual(extras.keys(), advised.keys())
        for extra in extras.keys() - {"cpu"}:  # which takes any runtime that the user has
            self.assertEqual(extras[extra], advised[extra].split())
