"""Every case in tests/cases, in every format, loaded both by LOAD DATA and by INSERT."""

import pytest

from harness.cases import CASES, VARIANTS, round_trip

FLAVORS = {"mariadb": "mariadb", "mysql": "mysql-8.4"}

# Many chunks, or many objects that wait for each other.
THREADED = {20, 21, 22, 25, 30, 31, 38}


def combinations():
    for case in CASES:
        for index, (server, flavor) in enumerate(FLAVORS.items()):
            for variant in VARIANTS if server in case.servers else ():
                marks = [pytest.mark.threaded] if case.number in THREADED else []
                # Five apart, the variants differ both in format and, mostly, in the way of loading.
                if variant != case.variant(turn=5 * index):
                    marks.append(pytest.mark.exhaustive)
                yield pytest.param(flavor, case, variant, marks=marks)


@pytest.mark.parametrize(("flavor", "case", "variant"), list(combinations()), ids=str)
def test_case(myhaul, source, target, dump, load_once, case, variant):
    load_once(case.path)
    round_trip(myhaul, source, target, dump, case, variant)
