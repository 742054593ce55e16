"""The code is as docs/architecture.md says: in layers, without circles, and with no function that nothing calls."""

import re
from graphlib import CycleError, TopologicalSorter

import pytest

from harness.programs import run
from harness.runner import PROGRAM, ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()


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
    for names, uses in re.findall(r"^\| (`\w+/`.*?) \|.*\|(.*)\|$", PAGE, re.M):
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


def find_circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_files_call_each_other_in_a_circle(symbols):
    defined, used = symbols
    callers = {}
    for name, users in used.items():
        callers.setdefault(defined[name], set()).update(users)
    assert find_circle(callers) is None


def test_no_headers_include_each_other_in_a_circle():
    def included(header):
        names = re.findall(r'#include "(.*)"', header.read_text())
        paths = (folder / name for name in names for folder in (header.parent, ROOT / "include", ROOT / "src"))
        return [path for path in paths if path.is_file()]

    headers = [*(ROOT / "include").rglob("*.h"), *(ROOT / "src").rglob("*.h")]
    assert find_circle({header: included(header) for header in headers}) is None


def test_public_headers_mirror_the_sources():
    public = ROOT / "include/myhaul"
    folders = {header.parent.relative_to(public) for header in public.rglob("*.h")}
    assert [folder for folder in folders if not folder.parts or not (ROOT / "src" / folder).is_dir()] == []


def test_each_file_that_the_page_names_exists():
    files = [f"/{path.relative_to(ROOT)}" for top in ("src", "include", "tests") for path in (ROOT / top).rglob("*")]
    named = set(re.findall(r"`([\w/]+\.(?:c|h|py))`", PAGE))
    assert len(named) > 40
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
