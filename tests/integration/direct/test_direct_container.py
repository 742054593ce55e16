"""--direct into a server that has its own user, mounts, processes and host name, as a container gives it."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.busy import create_table
from harness.compare import assert_same
from harness.direct import DIRECT, stray_files
from harness.servers import Server, memory_directory

NAMESPACES = ["unshare", "--mount", "--pid", "--uts", "--kill-child", "--mount-proc"]
OWNER = 999

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize(
        "flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.exhaustive)], scope="module"
    ),
]


def as_user(user, group):
    """It may still read the programs, wherever they lie."""
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    # A change of user would clear the signal by which it dies with its parent.
    return ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", "--pdeathsig=keep", *reading]


class ContainedServer(Server):
    """It sees its data directory as `inside`, which is empty for everyone else."""

    @property
    def inside(self):
        return self.directory / "inside"

    def with_volume(self, command="true"):
        return ["sh", "-c", f'{command} && mount --bind "$0" "$1" && shift && exec "$@"', self.datadir, self.inside]

    def _command(self):
        self.inside.mkdir(exist_ok=True)
        subprocess.run(["chown", "-R", f"{OWNER}:{OWNER}", self.directory], check=True)
        server = [word for word in super()._command() if word != "--user=root"]
        setting = [*NAMESPACES, *self.with_volume("hostname db"), *as_user(OWNER, OWNER)]
        return [*map(str, setting), *server, f"--datadir={self.inside}"]

    def beside(self):
        """For a second container that shares its processes."""
        inner = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().strip()
        return ["nsenter", "--pid", f"--target={inner}", "unshare", "--mount", "--uts", "--mount-proc"]


@pytest.fixture(scope="module")
def contained(flavor):
    if os.geteuid() != 0 or subprocess.run([*NAMESPACES, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("only root can imitate a container")
    with ContainedServer(flavor, tcp=True, parent=memory_directory()) as server:
        yield server


@pytest.fixture
def copy(myhaul, source, contained, db):
    create_table(source, db, "t", 50)
    stream = myhaul("dump", "-B", db, "-o", "-", on=source).output

    def run(prefix, status=0, address=("-S", contained.socket)):
        theirs, ours = os.pipe()
        os.write(ours, stream)
        os.close(ours)
        with open(theirs, "rb") as pipe:
            words = ["load", "-d", "-", "-u", "root", *address, *DIRECT]
            return myhaul(*words, own_socket=True, prefix=list(map(str, prefix)), stdin=pipe, status=status).stderr

    yield run
    contained.drop_databases(*contained.databases())


@pytest.mark.parametrize("place", ["on the host", "beside it", "with its volume, in another group"])
def test_it_reaches_the_data_directory(copy, source, contained, db, place):
    prefix = {
        "on the host": [],
        "beside it": [*contained.beside(), *as_user(OWNER, OWNER)],
        "with its volume, in another group": [*contained.beside(), *contained.with_volume(), *as_user(OWNER, 0)],
    }[place]
    root = "/proc/1/root" if place == "beside it" else ""
    assert "1 direct" in copy(prefix, address=["-S", f"{root}{contained.socket}"])
    assert (contained.datadir / db / "t.ibd").stat().st_uid == OWNER
    assert not list(contained.inside.iterdir())
    assert not stray_files(contained)
    contained.sql(f"UPDATE {db}.t SET gated = gated")
    assert_same(source, contained, db)


def test_it_says_what_is_missing(copy, contained):
    assert "from within its process namespace" in copy([*NAMESPACES, *contained.with_volume()], 2)
    assert "Permission denied" in copy([*contained.beside(), *as_user(10001, 10001)], 2)
    if contained.is_mariadb:
        assert "connect through its socket" in copy([], 2, ["-h", "127.0.0.1", "-P", contained.port])
    assert not contained.databases()
