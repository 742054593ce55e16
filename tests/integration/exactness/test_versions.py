"""The core round trip on the versions that the other tests leave out."""

import pytest

from harness.cases import CASES, SAMPLE, VARIANTS, round_trip
from harness.compare import assert_same

pytestmark = pytest.mark.versions

FLAVORS = ["mysql-5.7", "mysql-8.0", "mysql-9.7", "mariadb-11.8"]


def combinations():
    for turn, flavor in enumerate(FLAVORS):
        for case in CASES:
            if flavor.partition("-")[0] in case.servers:
                yield flavor, case, case.variant(turn + 1)
            elif case.applies_to(flavor):
                yield from ((flavor, case, variant) for variant in VARIANTS)


@pytest.mark.parametrize(("flavor", "case", "variant"), list(combinations()), ids=str)
def test_case(myhaul, source, target, dump, load_once, case, variant):
    load_once(case.path)
    round_trip(myhaul, source, target, dump, case, variant)


@pytest.mark.parametrize("local_infile", [1, 0], ids=["infile", "insert"])
@pytest.mark.parametrize("flavor", FLAVORS)
def test_sample(myhaul, source, target, dump, load_once, local_infile):
    load_once(SAMPLE)
    myhaul("dump", "-B", "shop", "-o", dump, "--chunk-size", "64K", on=source)
    with target.globals(local_infile=local_infile):
        myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, "shop")
