"""What a load does for several tables at once."""

import threading

import pytest

from harness.compare import assert_same
from harness.tap import Tap


@pytest.mark.threaded
def test_foreign_keys_of_unrelated_tables(myhaul, source, target, db, dump):
    for family in "ab":
        for number in range(4):
            parent = f"{family}{max(number - 1, 0)}"
            source.script(
                f"""CREATE TABLE {family}{number} (id INT PRIMARY KEY, up INT,
                        FOREIGN KEY (up) REFERENCES {parent} (id));
                    INSERT INTO {family}{number} VALUES (1, 1)""",
                db,
            )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    # Each statement waits for a second one, which can only be of the other family.
    families, pair = [], threading.Barrier(2, timeout=30)

    def meet(statement):
        if statement.text.startswith("ALTER") and "FOREIGN KEY" in statement.text:
            families.append(statement.text.split("`")[3][0])
            pair.wait()

    with Tap(target, meet).running(myhaul, "load", "-d", dump, "--defer-indexes-above", 0, "-t", 8) as loading:
        loading.wait()
    assert [set(families[first : first + 2]) for first in range(0, 8, 2)] == [{"a", "b"}] * 4
    assert_same(source, target, db)
