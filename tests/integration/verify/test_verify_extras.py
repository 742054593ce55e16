"""What verify --server makes of triggers, of objects that only the server has, and of a replica's events."""

import pytest

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT);"


def trigger(name, occasion="BEFORE INSERT", table="t"):
    return f"CREATE TRIGGER {name} {occasion} ON {table} FOR EACH ROW SET @fired = '{name}';"


def test_triggers_that_are_added_or_reordered_differ(myhaul, source, db, dump):
    source.script(TABLE + trigger("one") + trigger("two") + trigger("late", "AFTER INSERT"), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    verify = ("verify", "-d", dump, "--server")
    source.script("DROP TRIGGER late;" + trigger("late", "AFTER INSERT"), db)
    assert myhaul(*verify, on=source).warnings == []

    source.script(trigger("extra", "BEFORE DELETE"), db)
    assert f"has trigger {db}.extra on the server" in myhaul(*verify, on=source, status=3).stderr
    myhaul(*verify, "--skip-triggers", on=source)
    myhaul(*verify, "--no-schemas", on=source)

    source.script("DROP TRIGGER extra; DROP TRIGGER one;" + trigger("one"), db)
    assert "BEFORE INSERT ON `t` fire in another order" in myhaul(*verify, on=source, status=3).stderr


def test_other_objects_are_named_unless_a_filter_left_them_out(myhaul, source, db, dump):
    source.script(TABLE + "CREATE TABLE other (id INT);" + trigger("of_other", table="other"), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert myhaul("verify", "-d", dump, "--server", "-T", "t", on=source).warnings == []
    source.script("CREATE TABLE added (id INT); CREATE PROCEDURE p() DO 1;" + trigger("of_added", table="added"), db)
    assert myhaul("verify", "-d", dump, "--server", on=source).warnings[:-1] == [
        f"warning: {kind} {db}.{name} is only on the server, and is not compared"
        for kind, name in [("procedure", "p"), ("table", "added")]
    ]


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_an_account_that_cannot_see_triggers_proves_nothing_about_them(myhaul, source, db, dump):
    source.script(TABLE, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    source.script(f"CREATE USER reader@localhost; GRANT SELECT ON {db}.* TO reader@localhost")
    try:
        assert "TRIGGER" in myhaul("verify", "-d", dump, "--server", on=source, user="reader", status=1).stderr
        myhaul("verify", "-d", dump, "--server", "--skip-triggers", on=source, user="reader")
    finally:
        source.sql("DROP USER reader@localhost")


def test_events_may_be_disabled_only_on_a_replica(myhaul, cluster, dump):
    east, replica = cluster.primaries["east"], cluster.replica
    event = "CREATE EVENT east.{} ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' {} DO DO 1;"
    east.script(event.format("seeded", ""))
    source = f"mysql://copier@127.0.0.1:{cluster.port('east')}"
    myhaul("copy", "--to", replica.url, "--replicate", "--replicate-from", source, on=east)
    east.script(event.format("replicated", "DISABLE"))
    cluster.catch_up("")
    myhaul("dump", "-B", "east", "-o", dump, on=east)
    myhaul("verify", "-d", dump, "--server", on=replica)

    cluster.control("STOP", "")
    cluster.control("RESET", "", "ALL")
    assert "event east.seeded differs" in myhaul("verify", "-d", dump, "--server", on=replica, status=3).stderr
