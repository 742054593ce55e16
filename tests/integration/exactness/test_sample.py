"""The demo's database, under each compression."""

import pytest

from harness.cases import SAMPLE
from harness.compare import assert_same


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("compression", "magic"),
    [("zstd", b"\x28\xb5\x2f\xfd"), ("gzip", b"\x1f\x8b"), ("none", b"1\t")],
    ids=["zstd", "gzip", "none"],
)
def test_sample(myhaul, source, target, dump, load_once, compression, magic):
    load_once(SAMPLE)
    myhaul("dump", "-B", "shop", "-o", dump, "--compress", compression, on=source)
    assert min((dump / "data/shop/orders").iterdir()).read_bytes().startswith(magic)

    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, "shop")
    sales = "SELECT * FROM shop.country_sales ORDER BY country"
    assert target.sql(sales) == source.sql(sales)
