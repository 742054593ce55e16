"""A stand-in for an Aurora reader, as its manual describes one."""

from __future__ import annotations

from harness.tap import Statement, Tap

VARIABLES = """SELECT VARIABLE_NAME, IF(VARIABLE_NAME = 'innodb_read_only', 'ON', VARIABLE_VALUE)
    FROM performance_schema.session_variables UNION ALL SELECT 'aurora_version', '3.08.0'"""


class AuroraReader(Tap):
    """In front of a MySQL, which is the writer. It sees the writer's rows, and grants locks that hold up nobody."""

    def rewrite(self, statement: Statement) -> str | None:
        if statement.text == "SHOW SESSION VARIABLES":
            return VARIABLES
        return "DO 0" if statement.text.startswith(("FLUSH", "LOCK ", "UNLOCK ")) else None
