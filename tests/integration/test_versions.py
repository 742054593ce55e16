"""The core round trip on the MySQL versions that the other tests leave out."""

import pytest

from harness.cases import CASES, SAMPLE, VARIANTS, round_trip
from harness.compare import assert_same

pytestmark = pytest.mark.versions

# The cases whose SQL each version refuses.
TOO_NEW = {
    "mysql-5.7": {6, 33, 40},
    "mysql-8.0": {33, 40},
    "mysql-9.7": set(),
    "mariadb-11.8": set(),
}


def combinations():
    for turn, (flavor, too_new) in enumerate(TOO_NEW.items()):
        for case in CASES:
            if case.number in too_new:
                continue
            if flavor.partition("-")[0] in case.servers:
                yield flavor, case, case.variant(turn)
            elif "mysql9" in case.servers and flavor == "mysql-9.7":
                yield from ((flavor, case, variant) for variant in VARIANTS)


@pytest.mark.parametrize(("flavor", "case", "variant"), list(combinations()), ids=str)
def test_case(myhaul, source, target, dump, load_once, case, variant):
    load_once(case.path)
    round_trip(myhaul, source, target, dump, case, variant)


@pytest.mark.parametrize("local_infile", [1, 0], ids=["infile", "insert"])
@pytest.mark.parametrize("flavor", TOO_NEW)
def test_sample(myhaul, source, target, dump, load_once, local_infile):
    load_once(SAMPLE)
    myhaul("dump", "-B", "shop", "-o", dump, "--chunk-size", "64K", on=source)
    with target.globals(local_infile=local_infile):
        myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, "shop")
