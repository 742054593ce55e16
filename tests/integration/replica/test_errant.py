"""No load leaves a replica with transactions that its source lacks, and no check of the source passes unread."""

import pytest

from harness.cluster import binlog_end
from harness.managed import rds_procedures, rds_tables
from harness.servers import wait_until

only_mysql = pytest.mark.parametrize("flavor", ["mysql-8.4"])


@pytest.fixture
def east(cluster):
    cluster.primaries["east"].script("CREATE TABLE east.t (id INT PRIMARY KEY); INSERT INTO east.t VALUES (1)")
    return cluster.primaries["east"]


def test_every_way_into_a_running_replica_is_refused(myhaul, cluster, east, dump, tmp_path):
    replica = cluster.replica
    cluster.follow("")
    cluster.catch_up("")
    myhaul("dump", "-B", "east", "-o", dump, on=east)
    script = tmp_path / "script.sql"
    script.write_text("CREATE TABLE east.u (id INT);\n")
    before = binlog_end(replica)

    refusals = [
        myhaul("load", "-d", dump, "--drop-table", on=replica, status=2).stderr,
        myhaul("load", "-d", dump, "--drop-table", "--dry-run", on=replica, status=2).stdout,
        myhaul("copy", "-B", "east", "--to", replica.url, "--drop-table", on=east, status=2).stderr,
        myhaul("load", "-d", script, on=replica, status=2).stderr,
    ]
    _, reader = myhaul.pipe(["dump", "-B", "east", "-o", "-"], ["load", "-d", "-", "--drop-table"], east, replica)
    refusals.append(reader.wait(2).stderr)
    refusals.append(myhaul("myloader", "-d", dump, "-o", "--enable-binlog", on=replica, status=2).stderr)
    assert all("errant transactions" in text for text in refusals)
    myhaul("load", "-d", dump, "--drop-table", "--skip-binlog", "--verify", on=replica)
    myhaul("load", "-d", script, "--skip-binlog", on=replica)
    assert binlog_end(replica) == before

    cluster.control("STOP", "")
    assert "replica that is stopped" in myhaul("load", "-d", dump, "--drop-table", on=replica).warnings[0]


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_an_account_that_may_not_see_the_replication_is_refused_too(myhaul, cluster, east, dump):
    cluster.follow("")
    cluster.catch_up("")
    myhaul("dump", "-B", "east", "-o", dump, on=east)
    cluster.replica.script("SET sql_log_bin = 0; CREATE USER app@localhost; GRANT ALL ON east.* TO app@localhost")
    try:
        result = myhaul("load", "-d", dump, "--drop-table", on=cluster.replica, user="app", status=2)
    finally:
        cluster.replica.script("SET sql_log_bin = 0; DROP USER app@localhost")
    assert "errant transactions" in result.stderr


@only_mysql
def test_the_retention_of_rds_is_read_or_the_load_is_refused(myhaul, cluster, east, dump):
    source = f"mysql://copier@127.0.0.1:{cluster.port('east')}"

    def rehearse(address, status):
        options = ("--replicate", "--replicate-from", address, "--accept-runtime-filters", "--dry-run")
        return myhaul("load", "-d", dump, *options, on=cluster.replica, status=status).stdout

    with rds_tables(east):
        myhaul("dump", "-o", dump, on=east)
        assert "GRANT SELECT ON mysql.rds_configuration" in rehearse(source, 2)
        assert "cannot be read from here" in rehearse(source.replace("copier", "nobody"), 2)
        east.script("SET sql_log_bin = 0; GRANT SELECT ON mysql.rds_configuration TO copier@127.0.0.1")
        try:
            assert "rds_set_configuration" in rehearse(source, 2)
            east.script("SET sql_log_bin = 0; UPDATE mysql.rds_configuration SET value = 72")
            assert "Nothing is in the way" in rehearse(source, 0)
        finally:
            east.script("SET sql_log_bin = 0; REVOKE SELECT ON mysql.rds_configuration FROM copier@127.0.0.1")


@only_mysql
def test_a_managed_replica_cannot_check_a_certificate(myhaul, cluster, east, tmp_path):
    options = tmp_path / "seed.cnf"
    options.write_text("[myhaul-replication]\nssl-mode = VERIFY_CA\nssl-ca = /ca.pem\n")
    options.chmod(0o600)
    with rds_procedures(cluster.replica):
        arguments = ("--defaults-extra-file", options, "--to", cluster.replica.url, "--replicate")
        assert "cannot check the source's certificate" in myhaul("copy", *arguments, on=east, status=2).stderr


@pytest.mark.parametrize("stray", ["CREATE DATABASE stray", "FLUSH NO_WRITE_TO_BINLOG BINARY LOGS"])
def test_a_stray_write_during_the_load_keeps_replication_from_starting(myhaul, cluster, east, dump, stray):
    replica = cluster.replica
    myhaul("dump", "-o", dump, on=east)
    myhaul("load", "-d", dump, "--skip-binlog", on=replica)
    is_write = stray.startswith("CREATE")
    with replica.session() as holder:
        # The load waits for this transaction before it can drop the table.
        holder.sql("BEGIN")
        holder.sql("SELECT * FROM east.t")
        source = f"mysql://copier@127.0.0.1:{cluster.port('east')}"
        options = ("--drop-table", "--replicate", "--replicate-by", "position", "--replicate-from", source)
        load = myhaul.start("load", "-d", dump, *options, on=replica)
        waiting = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE LIKE 'Waiting for table metadata%'"
        wait_until(lambda: replica.value(waiting), "the load to wait")
        replica.sql(stray)
    result = load.wait(status=int(is_write))
    assert ("another session wrote" in result.stderr) == is_write
    assert cluster.threads() == {"": ("No", "No") if is_write else ("Yes", "Yes")}
