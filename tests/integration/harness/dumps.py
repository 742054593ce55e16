"""Reads and edits a dump without myhaul, going by docs/format.md."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from harness.runner import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1"
FIXTURE_NAMES = ("tsv-zstd", "csv-gzip", "sql-none")

CODECS = {".zst": "zstd", ".gz": "gzip"}

Record = dict[str, Any]


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _read_records(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _write_records(path: Path, records: list[Record]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _filter(path: Path, option: str, content: bytes) -> bytes:
    if path.suffix not in CODECS:
        return content
    return subprocess.run([CODECS[path.suffix], option], input=content, capture_output=True, check=True).stdout


def flip_bit(path: Path) -> None:
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


class Dump:
    """A dump's records. Edit them and its files, then `seal` it, so that every hash and total passes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest: Record = json.loads((path / "manifest.json").read_bytes())
        self.header, *self.objects = _read_records(path / "catalog.jsonl")
        self.chunks = _read_records(path / "chunks.jsonl")

    @classmethod
    def from_fixture(cls, path: Path, name: str = "tsv-zstd") -> Dump:
        """A copy of a committed dump of the database `library`."""
        return cls(shutil.copytree(FIXTURES / name, path))

    def object(self, name: str) -> Record:
        (found,) = (record for record in self.objects if record["name"] == name)
        return found

    def chunks_of(self, table: str) -> list[Record]:
        return [chunk for chunk in self.chunks if chunk["table"] == table]

    def file(self, record: Record) -> Path:
        """Of a chunk, or of an object's definition."""
        return self.path / str(record.get("file") or record["definition"])

    def text(self, record: Record) -> bytes:
        return _filter(self.file(record), "-dc", self.file(record).read_bytes())

    def write(self, record: Record, text: bytes) -> None:
        self.file(record).write_bytes(_filter(self.file(record), "-c", text))
        if "file" in record:
            record["bytes"] = str(len(text))

    def replace(self, record: Record, old: bytes, new: bytes) -> None:
        text = self.text(record)
        assert old in text, f"{old!r} is not in {text!r}"
        self.write(record, text.replace(old, new, 1))

    def seal(self) -> None:
        for chunk in self.chunks:
            chunk.update(sha256=_sha256(self.file(chunk)), file_bytes=str(self.file(chunk).stat().st_size))
        _write_records(self.path / "catalog.jsonl", [self.header, *self.objects])
        _write_records(self.path / "chunks.jsonl", self.chunks)
        self.manifest.update(objects=str(len(self.objects)), chunks=str(len(self.chunks)))
        for total in ("rows", "bytes", "file_bytes"):
            self.manifest[total] = str(sum(int(chunk[total]) for chunk in self.chunks))
        self.seal_files()

    def seal_files(self) -> None:
        """Hashes the files as they are, for a test that has written one of the lists itself."""
        paths = ["catalog.jsonl", "chunks.jsonl", *(chunk["file"] for chunk in self.chunks)]
        paths += [record["definition"] for record in self.objects if "definition" in record]
        paths += [path.name for path in self.path.glob("accounts.jsonl")]
        (self.path / "SHA256SUMS").write_text("".join(f"{_sha256(self.path / path)}  {path}\n" for path in paths))
        self.manifest["sums_sha256"] = _sha256(self.path / "SHA256SUMS")
        (self.path / "manifest.json").write_text(json.dumps(self.manifest))
