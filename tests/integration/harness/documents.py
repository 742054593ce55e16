"""Random documents for MySQL's JSON, with values of every type that it can hold."""

from __future__ import annotations

import struct
from random import Random

from harness.servers import Server, Session

KEYS = ["a", "price", "", "0", "*", "$", "a.b", 'say "x"', "back\\slash", "line\nend", "\t", "é", "\U0001f381", "*/"]
STRINGS = [
    *KEYS,
    "2024-01-02",
    "01:02:03.000000",
    "2024-01-02 03:04:05.000000",
    "base64:type15:YQ==",
    "'",
    "\0",
    "\x1a",
]
EDGES = [0, 1, 2**15 - 1, 2**15, 2**16 - 1, 2**16, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1]

# Some types enter a document only from a column.
COLUMNS = {
    "ts": ("TIMESTAMP(6) NULL", "'2024-01-02 03:04:05.678'"),
    "zero_ts": ("TIMESTAMP NULL", "'0000-00-00'"),
    "uuid": ("BINARY(16)", "X'00ff'"),
    "no_bytes": ("BINARY(0)", "''"),
    "bytes": ("VARBINARY(99)", "REPEAT(X'fe', 70)"),
    "tiny": ("TINYBLOB", "X'27'"),
    "plain": ("BLOB", "REPEAT(X'00', 200)"),
    "medium": ("MEDIUMBLOB", "''"),
    "large": ("LONGBLOB", "X'5c'"),
    "flag": ("BIT(1)", "1"),
    "bits": ("BIT(64)", "0xfffffffffffffffe"),
    "born": ("YEAR", "1999"),
    "single": ("FLOAT", "1.1"),
    "small": ("TINYINT UNSIGNED", "7"),
}


def _text(value: str) -> str:
    return f"_utf8mb4 X'{value.encode().hex()}'"


def _digits(random: Random, most: int) -> str:
    return "".join(random.choices("0123456789", k=random.randint(1, most)))


def _double(random: Random) -> str:
    (any_bits,) = struct.unpack("<d", struct.pack("<Q", random.randrange(0x7FF << 52)))
    number = random.choice([any_bits, random.random(), random.random() * 1e6, 0.0, 1.0, 0.5, 1e15, 1e22, 1e23, 5e-324])
    text = repr(number)
    return random.choice(["", "-"]) + (text if "e" in text else f"{text}e0")


def scalar(random: Random) -> str:
    sign = random.choice(["", "-"])
    clock = f"{random.randrange(60)}:{random.randrange(60)}.{random.randrange(10**6)}"
    day = random.choice(["2024-01-02", "0000-00-00", "9999-12-31", "2023-02-31", "0001-00-00"])
    return random.choice(
        [
            f"{sign}{random.choice(EDGES)}",
            f"CAST({random.choice([*EDGES, 2**63, 2**64 - 1])} AS UNSIGNED)",
            f"CAST('{random.choice([*EDGES, -(2**63)])}' AS JSON)",
            f"{sign}{_digits(random, 35)}.{_digits(random, 30)}",
            f"{sign}{_digits(random, 3)}.{_digits(random, 2)}",
            f"CAST('{sign}{_digits(random, 65)}' AS DECIMAL(65,0))",
            _double(random),
            f"CAST('{day}' AS DATE)",
            f"CAST('{day} {random.randrange(24)}:{clock}' AS DATETIME(6))",
            f"CAST('{sign}{random.choice([0, 23, 31, 32, 55, 100, 599])}:{clock}' AS TIME(6))",
            f"X'{random.randbytes(random.randrange(9)).hex()}'",
            f"CAST(X'{random.randbytes(random.randrange(70)).hex()}' AS BINARY)",
            random.choice([*COLUMNS]),
            _text(random.choice(STRINGS)),
            random.choice(["CAST('true' AS JSON)", "CAST('false' AS JSON)", "NULL"]),
        ]
    )


def value(random: Random, depth: int) -> str:
    if depth == 0 or random.random() < 0.4:
        return scalar(random)
    members = [value(random, depth - 1) for _ in range(random.randrange(5))]
    if random.random() < 0.5:
        return f"JSON_ARRAY({', '.join(members)})"
    keys = random.sample(KEYS, len(members))
    return f"JSON_OBJECT({', '.join(f'{_text(key)}, {member}' for key, member in zip(keys, members, strict=True))})"


def open_session(server: Server, db: str) -> Session:
    """Its statements can take the values of COLUMNS from the table `typed`."""
    session = server.session(db)
    session.sql("SET sql_mode = 'ALLOW_INVALID_DATES'")
    session.sql(f"CREATE TEMPORARY TABLE typed ({', '.join(f'{name} {kind}' for name, (kind, _) in COLUMNS.items())})")
    session.sql(f"INSERT INTO typed VALUES ({', '.join(literal for _, literal in COLUMNS.values())})")
    return session


def fill(server: Server, db: str, rows: int, seed: int) -> None:
    """Makes the table `docs`, and `unkeyed` with the same rows."""
    random = Random(seed)
    with open_session(server, db) as session:
        session.sql("CREATE TABLE docs (id INT PRIMARY KEY, a JSON, note VARCHAR(9), b JSON)")
        for number in range(rows):
            a, b = (f"JSON_EXTRACT(JSON_ARRAY({value(random, 3)}), '$[0]')" for _ in range(2))
            session.sql(f"INSERT INTO docs SELECT {number}, {a}, 'x', {b if number % 3 else 'NULL'} FROM typed")
        session.sql("CREATE TABLE unkeyed (id INT, a JSON, note VARCHAR(9), b JSON)")
        session.sql("INSERT INTO unkeyed SELECT * FROM docs")
