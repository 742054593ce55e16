"""Every filter chooses the same objects, whether it is given to the dump or to the load."""

import pytest

from harness.compare import assert_same

SCHEMA = """
CREATE TABLE shop.orders (id INT PRIMARY KEY, total INT);
CREATE TABLE shop.ordersX2 (id INT PRIMARY KEY);
CREATE TABLE shop.orders_2 (id INT PRIMARY KEY);
CREATE TABLE shop.`a, b.c` (id INT PRIMARY KEY);
CREATE TABLE crm.orders (id INT PRIMARY KEY);
INSERT INTO shop.orders VALUES (1, 10), (2, 20), (3, 30);
INSERT INTO shop.orders_2 VALUES (1), (2);
INSERT INTO crm.orders VALUES (2), (7);
CREATE VIEW shop.one AS SELECT 1 AS n;
CREATE TRIGGER shop.audit BEFORE UPDATE ON shop.orders FOR EACH ROW SET NEW.total = NEW.total + 1;
CREATE PROCEDURE shop.tidy() SELECT 1;
CREATE FUNCTION shop.two() RETURNS INT DETERMINISTIC RETURN 2;
CREATE EVENT shop.nightly ON SCHEDULE EVERY 1 DAY DISABLE DO SELECT 1;
"""

ORDERS = {"shop", "shop.orders", "shop.audit"}
ROUTINES = {"shop.tidy", "shop.two"}
SHOP = ORDERS | ROUTINES | {"shop.ordersX2", "shop.orders_2", "shop.a, b.c", "shop.one", "shop.nightly"}
CRM = {"crm", "crm.orders"}
ALL = SHOP | CRM | {"vacant"}

OMIT_FILE = "\ufeff# not wanted\r\nshop.orders\r\n  shop.tidy  \r\n\r\ncrm\r\n"

FILTERS = {
    "database": (["-B", "crm,vacant"], CRM | {"vacant"}),
    "database-repeated": (["-B", "crm", "--database=shop"], CRM | SHOP),
    "table": (["-T", "shop.orders"], ORDERS),
    "table-is-exact": (["-T", "shop.orders_2"], {"shop", "shop.orders_2"}),
    "table-bare": (["-T", "orders"], ORDERS | CRM),
    "table-quoted-and-view": (["-T", "shop.`a, b.c`,one"], {"shop", "shop.a, b.c", "shop.one"}),
    "regex": (["-x", r"^shop\.(orders|t..)$"], ORDERS | {"shop.two"}),
    "regex-negative": (["-x", r"^(?!shop\b)"], CRM | {"vacant"}),
    "omit": (["-O", "omit.txt"], ALL - CRM - {"shop.orders", "shop.audit", "shop.tidy"}),
    "intersection": (["-B", "crm", "-T", "orders", "-x", "rd"], CRM),
    "skip-triggers": (["--skip-triggers"], ALL - {"shop.audit"}),
    "skip-routines": (["--skip-routines"], ALL - ROUTINES),
    "skip-events": (["--skip-events"], ALL - {"shop.nightly"}),
}


@pytest.fixture
def dump_and_load(myhaul, source, target, new_db, dump):
    """Makes the schema. The result copies it to the target, with the arguments on one side."""
    for name in "shop", "crm", "vacant":
        new_db(name)
    source.script(SCHEMA)

    def run(side, *args):
        # Other tests may have left databases on the shared source.
        ours = [] if side == "dump" and "-B" in args else ["-B", "shop,crm,vacant"]
        myhaul("dump", "-o", dump, *ours, *(args if side == "dump" else []), on=source)
        myhaul("load", "-d", dump, *(args if side == "load" else []), on=target)

    return run


def objects(server):
    found = set()
    for db in server.databases():
        found.add(db)
        for view, schema, name in [
            ("TABLES", "TABLE_SCHEMA", "TABLE_NAME"),
            ("ROUTINES", "ROUTINE_SCHEMA", "ROUTINE_NAME"),
            ("TRIGGERS", "TRIGGER_SCHEMA", "TRIGGER_NAME"),
            ("EVENTS", "EVENT_SCHEMA", "EVENT_NAME"),
        ]:
            rows = server.sql(f"SELECT {name} FROM information_schema.{view} WHERE {schema} = %s", db)
            found |= {f"{db}.{name}" for (name,) in rows}
    return found


@pytest.mark.parametrize("side", ["dump", "load"])
@pytest.mark.parametrize("name", FILTERS)
def test_filter(myhaul, dump_and_load, target, dump, side, name):
    args, expected = FILTERS[name]
    (myhaul.home / "omit.txt").write_bytes(OMIT_FILE.encode())
    dump_and_load(side, *args)
    assert objects(target) == expected
    myhaul("verify", "-d", dump, "--server", *(args if side == "load" else []), on=target)


@pytest.mark.parametrize(
    "args", [["-B", "shop,sho_"], ["-T", "shop.orders,shop.gone"], ["-x", "gone"], ["-O", "omit.txt"]], ids=" ".join
)
def test_filter_that_matches_nothing_is_an_error(myhaul, dump_and_load, source, target, dump, args):
    (myhaul.home / "omit.txt").write_text("shop.gone\n")
    culprit = args[1].split(",")[-1]
    assert culprit in myhaul("dump", "-o", dump, *args, on=source, status=2).stderr
    assert not dump.exists()

    myhaul("dump", "-o", dump, "-B", "shop", on=source)
    assert culprit in myhaul("load", "-d", dump, *args, on=target, status=2).stderr
    assert target.databases() == []


def test_idle_line_of_an_omit_file_is_one_warning(myhaul, dump_and_load, source, dump):
    (myhaul.home / "omit.txt").write_text("shop.one\nshop.gone\ncrm.gone\n")
    result = myhaul("dump", "-o", dump, "-B", "shop", "-O", "omit.txt", on=source)
    assert result.warnings[:-1] == ["warning: omit.txt, line 2: shop.gone matches nothing"]
    assert result.stderr.endswith("; 1 warning\n")


def test_where(myhaul, dump_and_load, source, target, dump):
    dump_and_load("dump", "--where", "id = 2 OR id = 7", "--chunk-size=1K")
    assert target.sql("SELECT * FROM shop.orders") == [(2, 20)]
    assert target.sql("SELECT * FROM crm.orders ORDER BY id") == [(2,), (7,)]
    myhaul("verify", "-d", dump, "--server", on=source)


def test_where_that_does_not_fit_a_table_names_it(myhaul, dump_and_load, source, dump):
    args = ["-T", "shop.orders,crm.orders", "--where", "total > 10"]
    assert "crm.orders" in myhaul("dump", "-o", dump, *args, on=source, status=(1, 2)).stderr
    assert not (dump / "manifest.json").exists()


@pytest.mark.parametrize("side", ["dump", "load"])
def test_definitions_first_and_rows_later(myhaul, dump_and_load, source, target, dump, tmp_path, side):
    dump_and_load(side, "--no-data", "--skip-triggers")
    assert objects(target) == ALL - {"shop.audit"}
    assert target.value("SELECT COUNT(*) FROM shop.orders") == 0

    if side == "dump":
        myhaul("dump", "-o", tmp_path / "rows", "-B", "shop,crm", "--no-schemas", on=source)
        myhaul("load", "-d", tmp_path / "rows", on=target)
    else:
        myhaul("load", "-d", dump, "--no-schemas", on=target)
    assert_same(source, target, "shop", ignore=[("trigger", "audit"), ("trigger order", "orders")])
    assert_same(source, target, "crm")
