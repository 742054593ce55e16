"""Fixtures for the integration tests, which run myhaul against real, throw-away servers.

    def test_one_table(myhaul, source, target, db, dump):
        source.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", db)
        myhaul("dump", "-B", db, "-o", dump, on=source)
        with target.globals(local_infile=0):
            myhaul("load", "-d", dump, on=target)
        assert_same(source, target, db)

flavor       "mariadb", then "mysql-8.4"; a test that uses a server runs once for each. To choose, write
             @pytest.mark.parametrize("flavor", ["mariadb"]). harness.servers.ALL_FLAVORS has the others.
             With MYHAUL_NEWEST=1, MariaDB 11.8 and MySQL 9.7 stand in for these two.
source       Shared servers (harness.servers.Server) whose globals differ and are awkward on purpose. Leave them as
target       you found them, except that the target's databases are dropped after each test.
db           The name of a new, empty database on the source.
new_db       Makes more of those: new_db(), or new_db("odd `name`").
load_once    Runs an SQL file on the source, for a module whose tests only read it: load_once(harness.cases.SAMPLE).
new_server   Starts a private server, with stock globals, that the test may kill, freeze or restart:
             new_server("--max-connections=10", tcp=True).
myhaul       Runs $MYHAUL (build/myhaul by default) and checks its status: myhaul(..., on=source, status=3).
             myhaul.start(...) leaves it running. See harness.runner.
dump         A path for a dump; nothing is there yet.
terminal     A pseudo-terminal. See harness.terminal.
bucket       A new bucket (harness.places.Bucket) on a shared MinIO, for which `myhaul` has the credentials.
place        A directory, and then a prefix in that bucket, with the same methods: myhaul("backup", "-o", place).
cluster      Two shared sources with a database each, and an empty server to replicate from them. See harness.cluster.
nightly      Backs up `db`, with one small table, to `place`. See harness.backups.

harness.compare tells whether two databases are the same, and harness.servers.wait_until replaces sleeping.
A dump takes server-wide locks, so each xdist worker has servers of its own.
"""

import itertools
import os
import signal
from contextlib import ExitStack, closing

import pytest

from harness.backups import Nightly
from harness.cluster import CHANNELS, Cluster, east_options, forget_binlog, replica_options, west_options
from harness.places import Bucket, Directory
from harness.runner import PROGRAM, Myhaul
from harness.s3 import MinioServer
from harness.servers import (
    Server,
    ServerMissing,
    is_mariadb,
    memory_directory,
    source_options,
    target_options,
    wait_until,
)
from harness.terminal import Terminal

pytest.register_assert_rewrite("harness.cases", "harness.direct")

# A worker may run a dozen servers at once. These halve the memory of a MySQL.
LEAN_MYSQL = (
    "--innodb-log-buffer-size=8M",
    "--performance-schema-digests-size=0",
    "--performance-schema-events-stages-history-long-size=0",
    "--performance-schema-events-statements-history-long-size=0",
    "--performance-schema-events-transactions-history-long-size=0",
    "--performance-schema-events-waits-history-long-size=0",
    "--loose-performance-schema-error-size=0",
)

_serial = itertools.count(1)

# A background job, or one under nohup, ignores these. So would myhaul, unless they have a handler here.
for _number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


# The MySQL variant of a test in these files gets a mark, if the test also runs on MariaDB. What the first kind checks
# is nearly all in the client. The second kind starts further servers, or waits for locks.
MYSQL_MARKS = {
    "exhaustive": "cat choose chunking compare filters format load_throttle lock_command masks mydumper_layout proxy "
    "throttle untrusted",
    "slow": "account_moves bench ddl_during_dump direct direct_guards incremental locking mydumper_commands pieces "
    "pipes privileges random_points seeding side_by_side tuning undo verify_extras",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    marks = {f"test_{name}": mark for mark, names in MYSQL_MARKS.items() for name in names.split()}
    in_ci = {item.nodeid for item in items if not item.get_closest_marker("exhaustive")}
    for item in items:
        twin = item.nodeid.replace("mysql-8.4", "mariadb")
        if item.path.stem in marks and twin != item.nodeid and twin in in_ci:
            item.add_marker(marks[item.path.stem])


def _server(flavor, options, **keywords):
    if os.environ.get("MYHAUL_NEWEST") == "1":
        flavor = {"mariadb": "mariadb-11.8", "mysql-8.4": "mysql-9.7"}.get(flavor, flavor)
    if not is_mariadb(flavor):
        options = [*LEAN_MYSQL, *options]
    try:
        return Server(flavor, options, **{"parent": memory_directory(), **keywords})
    except ServerMissing as missing:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def shared_server():
    """Starts each shared server when it is first wanted."""
    servers = {}
    with ExitStack() as stack:

        def get(flavor, options_for):
            if (flavor, options_for) not in servers:
                servers[flavor, options_for] = stack.enter_context(_server(flavor, options_for(flavor)))
            return servers[flavor, options_for]

        yield get


@pytest.fixture(params=["mariadb", "mysql-8.4"])
def flavor(request):
    return request.param


@pytest.fixture
def source(shared_server, flavor):
    return shared_server(flavor, source_options)


@pytest.fixture
def target(shared_server, flavor, runner):
    server = shared_server(flavor, target_options)
    yield server
    runner.close()  # A myhaul left running could hold locks.
    server.drop_databases(*server.databases())


@pytest.fixture
def new_db(source, runner):
    names = []

    def create(name=None):
        name = name or f"db_{next(_serial)}"
        source.create_database(name)
        names.append(name)
        return name

    yield create
    runner.close()
    source.drop_databases(*names)


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture(scope="module")
def loaded_scripts():
    added = {}
    yield added
    for (server, _), names in added.items():
        server.drop_databases(*names)


@pytest.fixture
def load_once(source, loaded_scripts):
    def load(path):
        if (source, path) not in loaded_scripts:
            before = set(source.databases())
            source.script(path.read_bytes())
            loaded_scripts[source, path] = set(source.databases()) - before

    return load


@pytest.fixture
def new_server(flavor):
    with ExitStack() as stack:
        yield lambda *options, **keywords: stack.enter_context(_server(flavor, options, **keywords))


@pytest.fixture
def runner(tmp_path):
    """What `myhaul` gives, without requiring that the program be built."""
    home = tmp_path / "home"
    home.mkdir()
    with closing(Myhaul(home)) as runner:
        yield runner


@pytest.fixture
def myhaul(runner):
    if not PROGRAM.is_file():
        pytest.fail(f"{PROGRAM} does not exist: build it, or set MYHAUL", pytrace=False)
    return runner


@pytest.fixture
def dump(tmp_path):
    return tmp_path / "dump"


@pytest.fixture
def terminal():
    with closing(Terminal()) as terminal:
        yield terminal


@pytest.fixture(scope="session")
def minio():
    with MinioServer(memory_directory()) as server:
        yield server


@pytest.fixture
def bucket(minio, runner):
    runner.env |= minio.environment()
    with closing(Bucket(minio, f"bucket-{next(_serial)}")) as bucket:
        yield bucket
        runner.close()


@pytest.fixture(params=["directory", "s3"])
def place(request, tmp_path):
    return Directory(tmp_path / "place") if request.param == "directory" else request.getfixturevalue("bucket")


@pytest.fixture
def nightly(myhaul, source, db, place):
    yield Nightly(myhaul, source, db, place)
    myhaul.close()


@pytest.fixture
def cluster(shared_server, flavor, runner):
    replica, *primaries = (shared_server(flavor, each) for each in (replica_options, east_options, west_options))
    senders = "FROM information_schema.PROCESSLIST WHERE USER = 'copier' OR COMMAND LIKE 'Binlog Dump%'"
    for primary, db in zip(primaries, CHANNELS, strict=True):
        primary.drop_databases(*primary.databases())
        primary.sql("CREATE USER IF NOT EXISTS copier@127.0.0.1, root@127.0.0.1")
        primary.sql("GRANT ALL ON *.* TO root@127.0.0.1")
        primary.sql("GRANT REPLICATION SLAVE ON *.* TO copier@127.0.0.1")
        # MariaDB cannot reset a binlog that a departed replica's session still has open.
        for (session,) in primary.sql(f"SELECT ID {senders}"):
            primary.kill_session(session)
        gone = f"SELECT COUNT(*) = 0 {senders}"
        wait_until(lambda primary=primary, gone=gone: primary.value(gone), "the last test's sessions to end")
        forget_binlog(primary)
        primary.create_database(db)
    cluster = Cluster(replica, *primaries)
    yield cluster
    runner.close()
    cluster.wipe_replica()
