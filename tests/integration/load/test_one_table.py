"""One table goes back into a database that is in use."""

import pytest


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_the_defaults_of_the_database_raise_no_alarm(myhaul, source, target, db, dump):
    source.script("CREATE TABLE a (s TEXT); INSERT INTO a VALUES ('x'); CREATE TABLE b (s TEXT)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    target.sql(f"ALTER DATABASE {db} COLLATE ascii_bin")
    myhaul("load", "-d", dump, "-T", f"{db}.a", "--drop-table", "--verify", on=target)
    assert target.value("SELECT @@collation_database", db=db) == "ascii_bin"
    assert f"database {db} differs" in myhaul("verify", "-d", dump, "--server", on=target, status=3).stderr
