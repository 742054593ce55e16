"""A table that --direct imports under a temporary name ends up tied to all that names it, wherever the load stopped."""

import itertools
import signal

import pytest

from harness.compare import assert_same
from harness.direct import DIRECT, stray_files
from harness.servers import wait_until
from harness.tap import Tap

# The server must compute a column of `computed`, so that table goes through SQL.
RELATED = """
CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, code INT UNIQUE, boss INT, CHECK (code > 0),
    FOREIGN KEY (boss) REFERENCES parent (id));
CREATE TABLE child (id INT PRIMARY KEY, code INT, FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE);
CREATE TABLE computed (id INT PRIMARY KEY, parent INT, twice INT AS (id * 2) STORED,
    FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
INSERT INTO parent VALUES (1, 10, NULL), (2, 20, 1);
INSERT INTO child VALUES (1, 10), (2, 20);
INSERT INTO computed (id, parent) VALUES (1, 1), (2, 2);
CREATE TRIGGER stamp BEFORE INSERT ON parent FOR EACH ROW SET NEW.boss = 1;
CREATE VIEW joined AS SELECT child.id FROM parent JOIN child USING (code);
"""
SEQUELS = {
    "resumed": ("--resume", *DIRECT),
    "resumed_by_sql": ("--resume", "--skip-binlog"),
    "begun_anew": ("--drop-table",),
}


def load_until(myhaul, target, dump, step):
    """Kills a load once the server has answered that many statements that change something, if it gets so far."""
    started = []
    steps = itertools.count(1)

    def kill():
        wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGKILL)

    def before(statement):
        if statement.changes_something and next(steps) == step:
            tap.after_reply = kill

    with (tap := Tap(target, before)).running(myhaul, "load", "-d", dump, *DIRECT, "-t", 1) as process:
        started.append(process)
        return process.popen.wait() == -signal.SIGKILL


def check_sequel(myhaul, source, target, db, dump, sequel):
    myhaul("load", "-d", dump, *SEQUELS[sequel], on=target)
    assert_same(source, target, db)
    assert not stray_files(target)
    target.sql("DELETE FROM parent WHERE id = 2", db=db)
    assert target.sql("SELECT id FROM child UNION ALL SELECT id FROM computed", db=db) == [(1,), (1,)]
    target.drop_databases(db)


@pytest.mark.parametrize("sequel", SEQUELS)
@pytest.mark.parametrize(
    "stride", [pytest.param(9, marks=pytest.mark.slow), pytest.param(1, marks=pytest.mark.exhaustive)]
)
def test_a_killed_load_of_related_tables_goes_on(myhaul, source, target, db, dump, sequel, stride):
    source.script(RELATED, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    # The first steps come before the journal.
    step = 3
    while load_until(myhaul, target, dump, step):
        check_sequel(myhaul, source, target, db, dump, sequel)
        step += stride
    assert step > 30
