"""A PEP 517 backend for this one package, so that pip installs it with no network and no build tools."""

import base64
import hashlib
import re
import tarfile
import zipfile
from pathlib import Path

_FIELDS = {"name": "Name", "version": "Version", "description": "Summary", "requires-python": "Requires-Python"}
_PROJECT = dict(re.findall(r'^([\w-]+) = "(.*)"$', Path("pyproject.toml").read_text(), re.MULTILINE))
_STEM = f"evidence_ledger-{_PROJECT['version']}"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    metadata = ["Metadata-Version: 2.1", *(f"{name}: {_PROJECT[key]}" for key, name in _FIELDS.items())]
    files = {path.as_posix(): path.read_bytes() for path in _sources()}
    files[f"{_STEM}.dist-info/METADATA"] = "\n".join([*metadata, "License: Apache-2.0\n"]).encode()
    files[f"{_STEM}.dist-info/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in files.items()]
    files[f"{_STEM}.dist-info/RECORD"] = "".join([*record, f"{_STEM}.dist-info/RECORD,,\n"]).encode()
    name = f"{_STEM}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{_STEM}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path in [Path("pyproject.toml"), Path("_evidence_ledger_build.py"), *_sources()]:
            archive.add(path, f"{_STEM}/{path.as_posix()}")
    return name


def _sources() -> list[Path]:
    return sorted(path for path in Path("evidence_ledger").iterdir() if path.is_file())


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
