"""The built code keeps to the layers of docs/architecture.md, and has no function that nothing calls."""

import re

import pytest

from harness.programs import run
from harness.runner import PROGRAM, ROOT


@pytest.fixture(scope="module")
def symbols():
    """The source file that defines each, and those that use it."""
    defined, used = {}, {}
    sources = {path.relative_to(ROOT / "src").as_posix() for path in (ROOT / "src").rglob("*.c")}
    listing = run("nm", "--print-file-name", "--extern-only", *PROGRAM.parent.glob("CMakeFiles/myhaul*.dir/src/**/*.o"))
    for source, kind, name in re.findall(r"\.dir/src/(.*)\.o:\S* +(\w) (mh_\w+)$", listing, re.MULTILINE):
        if source in sources and kind == "U":
            used.setdefault(name, set()).add(source)
        elif source in sources:
            defined[name] = source
    assert len(defined) > 500
    return defined, used


def test_each_folder_uses_only_those_that_it_may(symbols):
    defined, used = symbols
    allowed = {}
    for names, uses in re.findall(r"^\| (`\w+/`.*?) \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M):
        below = set(allowed) if "all" in uses else set(re.findall(r"\w+", uses))
        allowed |= {folder: {folder, "base", *below} for folder in re.findall(r"\w+", names)}
    assert set(allowed) == {path.name for path in (ROOT / "src").iterdir()}
    calls = [(user, name) for name, users in used.items() for user in users]
    assert not [(user, name) for user, name in calls if defined[name].split("/")[0] not in allowed[user.split("/")[0]]]


def test_each_function_is_called(symbols):
    defined, used = symbols
    headers = " ".join(path.read_text() for folder in ("include", "src") for path in (ROOT / folder).rglob("*.h"))

    def is_needed_at_home(name):
        at_home = len(re.findall(rf"\b{name}\b", (ROOT / "src" / defined[name]).read_text())) > 1
        return at_home or re.search(rf"CLEANUP\w*\(\w+, {name}\)", headers)

    assert not [name for name in defined if name not in used and not is_needed_at_home(name)]
