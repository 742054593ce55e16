"""A database whose books balance at every instant, and the writers that keep changing it."""

from __future__ import annotations

import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from random import Random

import pymysql

from harness.servers import Server, Session, wait_until

TABLES = ("checking", "savings", "loans")
ACCOUNTS = 200
OPENING_BALANCE = 1000
TOTAL = len(TABLES) * ACCOUNTS * OPENING_BALANCE
WRITERS = 2
PAUSE = 0.005
DEADLOCK = 1213


class Bank:
    """A transfer moves money among all the `TABLES` and adds a row to `ledger`, in one transaction.

    A row event that is applied twice leaves a balance as it was, so it is the ledger that shows a wrong binlog
    position. With `receipts`, each writer follows its transfer with a row in a MyISAM table.
    """

    def __init__(self, server: Server, db: str, receipts: bool = False) -> None:
        self.server = server
        self.db = db
        self.receipts = receipts
        self._done = [0] * WRITERS
        self._writers: list[Future[None]] = []
        rows = ", ".join(f"({key}, {OPENING_BALANCE}, REPEAT('x', 100))" for key in range(ACCOUNTS))
        key = "writer INT, serial INT, PRIMARY KEY (writer, serial)"
        with server.session(db) as session:
            for table in TABLES:
                session.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, balance INT, owner CHAR(100)) ENGINE = InnoDB")
                session.sql(f"INSERT INTO {table} VALUES {rows}")
                session.sql(f"ANALYZE TABLE {table}")
            session.sql(f"CREATE TABLE ledger ({key}, account INT, amount INT) ENGINE = InnoDB")
            if receipts:
                session.sql(f"CREATE TABLE receipts ({key}) ENGINE = MyISAM")

    @contextmanager
    def trading(self) -> Iterator[None]:
        """The writers are at work from before the block starts until after it ends."""
        stop = threading.Event()
        with ThreadPoolExecutor(WRITERS) as pool:
            self._writers = [pool.submit(self._write, writer, stop) for writer in range(WRITERS)]
            try:
                self.await_transfers()
                yield
                self.await_transfers()
            finally:
                stop.set()
        for writer in self._writers:
            writer.result()

    def await_transfers(self, count: int = 3) -> None:
        goal = sum(self._done) + count
        wait_until(lambda: sum(self._done) >= goal or any(w.done() and w.result() for w in self._writers), "transfers")

    def _write(self, writer: int, stop: threading.Event) -> None:
        random = Random(writer)
        with self.server.session(self.db) as session:
            while not stop.wait(random.uniform(0, 2 * PAUSE)):
                serial, account, amount = self._done[writer], random.randrange(ACCOUNTS), random.randint(1, 99)
                updates = [
                    f"UPDATE {table} SET balance = balance + {change} WHERE id = {key}"
                    for table, key, change in _postings(account, amount)
                ]
                entry = f"INSERT INTO ledger VALUES ({writer}, {serial}, {account}, {amount})"
                _insist(session, "START TRANSACTION", *updates, entry, "COMMIT")
                if self.receipts:
                    _insist(session, f"INSERT INTO receipts VALUES ({writer}, {serial})")
                self._done[writer] += 1

    def audit(self, copy: Server) -> list[str]:
        """What shows that the bank on `copy` is not as it was at any one instant."""
        with copy.session(self.db) as session:
            balances = {(t, key): value for t in TABLES for key, value in session.sql(f"SELECT id, balance FROM {t}")}
            ledger = session.sql("SELECT writer, account, amount FROM ledger")
            receipts = session.sql("SELECT writer FROM receipts") if self.receipts else []

        faults = []
        if sum(balances.values()) != TOTAL:
            faults.append(f"the total is {sum(balances.values())}, not {TOTAL}")
        expected = dict.fromkeys(itertools.product(TABLES, range(ACCOUNTS)), OPENING_BALANCE)
        for _, account, amount in ledger:
            for table, key, change in _postings(account, amount):
                expected[table, key] += change
        if balances != expected:
            faults.append(f"{len(expected.items() - balances.items())} balances disagree with the ledger")
        unreceipted = Counter(row[0] for row in ledger)
        unreceipted.subtract(row[0] for row in receipts)
        if self.receipts and not set(unreceipted.values()) <= {0, 1}:
            faults.append(f"transfers less receipts, by writer: {dict(unreceipted)}")
        return faults


def _postings(account: int, amount: int) -> Iterator[tuple[str, int, int]]:
    """The rows lie in different chunks of their tables."""
    keys = [(account + step * ACCOUNTS // len(TABLES)) % ACCOUNTS for step in range(len(TABLES))]
    return zip(TABLES, keys, (-3 * amount, amount, 2 * amount), strict=True)


def _insist(session: Session, *statements: str) -> None:
    """Starts again after a deadlock, which LOCK TABLES can cause."""
    while True:
        try:
            for statement in statements:
                session.sql(statement)
        except pymysql.OperationalError as error:
            if error.args[0] != DEADLOCK:
                raise
            session.sql("ROLLBACK")
        else:
            return
