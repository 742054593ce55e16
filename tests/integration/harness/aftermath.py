"""What a failed run must not leave behind."""

from __future__ import annotations

from pathlib import Path

from harness.servers import Row, Server, Session, wait_until


def client_sessions(server: Server, *besides: Session) -> list[Row]:
    """The id, command, state and statement of each client's session, oldest first."""
    ours = {session.value("SELECT CONNECTION_ID()") for session in besides}
    rows = server.sql(
        "SELECT ID, COMMAND, STATE, INFO FROM information_schema.PROCESSLIST"
        " WHERE ID <> CONNECTION_ID() AND USER NOT IN ('event_scheduler', 'system user') ORDER BY ID"
    )
    return [row for row in rows if row[0] not in ours]


def _is_myhaul_at_work(session: Row) -> bool:
    # A query of the test's own may be listed for a moment after its answer, so only myhaul's long kinds count.
    _, command, _, statement = session
    return bool(statement) and (command == "Execute" or statement.startswith(("LOAD DATA", "INSERT", "ALTER")))


def assert_server_left_alone(server: Server, *besides: Session) -> None:
    """No statement is running now, and every session goes, which ends its locks. `besides` are the test's own."""
    running = [row for row in client_sessions(server, *besides) if _is_myhaul_at_work(row)]
    if running:
        raise AssertionError(f"still running on the server: {running}")
    wait_until(lambda: not client_sessions(server, *besides), "the sessions to end", timeout=30)


def assert_dump_left_nothing(server: Server, dump: Path, *besides: Session) -> None:
    if dump.exists():
        raise AssertionError(f"the failed dump left {[dump, *dump.rglob('*')]}")
    assert_server_left_alone(server, *besides)
