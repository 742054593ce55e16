"""Random tables survive a round trip. For other seeds: MYHAUL_SEEDS=100-199, or MYHAUL_SEEDS=107 for one."""

import os

import pytest

from harness.cases import VARIANTS
from harness.compare import assert_same
from harness.random_tables import KEY_SHAPES, Generator

FIRST, _, LAST = os.environ.get("MYHAUL_SEEDS", "0-11").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)


def seeds(count=None):
    """Consecutive seeds take turns with the variants; the two that trimmed runs keep load in different ways."""
    return [
        pytest.param(seed, marks=[] if index in (0, 4) else [pytest.mark.exhaustive])
        for index, seed in enumerate(SEEDS[:count])
    ]


@pytest.fixture
def round_trip(myhaul, source, target, dump):
    def run(db, seed, random):
        variant = VARIANTS[seed % len(VARIANTS)]
        options = ["--format", variant.format, "--compress", random.choice(["zstd", "gzip", "none"])]
        myhaul("dump", "-B", db, "-o", dump, *options, "--chunk-size", "1K", "-t", random.randint(1, 4), on=source)
        chunks = (dump / "chunks.jsonl").read_bytes().splitlines()
        assert len(chunks) > 2 * len(source.sql("SHOW TABLES", db=db)), "the tables were not split"

        with target.globals(local_infile=int(variant.local_infile)):
            myhaul("load", "-d", dump, "-t", random.randint(1, 4), "--defer-indexes-above", "4K", on=target)
        assert_same(source, target, db)
        myhaul("verify", "-d", dump, "--server", on=target)

    return run


@pytest.mark.threaded
@pytest.mark.parametrize("seed", seeds())
def test_every_type_and_key_shape(source, new_db, round_trip, seed):
    db = new_db(f"r\u00e4ndom `{seed}`./'")
    with source.session(db) as session:
        generator = Generator(session, seed)
        for shape in KEY_SHAPES:
            generator.table_with_key(shape)
    round_trip(db, seed, generator.random)


@pytest.mark.parametrize("seed", seeds(count=None if "MYHAUL_SEEDS" in os.environ else len(VARIANTS)))
def test_every_character_set(source, db, round_trip, seed):
    with source.session(db) as session:
        generator = Generator(session, seed)
        for charset in generator.collations:
            generator.table_in_charset(charset)
    round_trip(db, seed, generator.random)
