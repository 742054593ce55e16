"""The benchmark's database: a web shop, the same for a given scale on every server."""

import argparse
import itertools
import json
import math
import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import pymysql
from pymysql import Connection
from pymysql.cursors import Cursor

DATABASE = "shop"
CHARSET = "CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci"

NULL = "\\N"
BATCH_ROWS = 50_000
SYLLABLES = [c + v for c in "bcdfghklmnprstvw" for v in ("a", "e", "i", "o", "u", "er", "an")]
FOREIGN_WORDS = ["café", "größe", "niño", "подарок", "東京", "配送", "🎁", "it's", 'the "best"']
COUNTRIES = ["US"] * 6 + ["DE", "DE", "GB", "GB", "FR", "JP", "BR", "IN", "CA", "ES"]
DOMAINS = ["example.com", "example.com", "example.org", "mail.example.net"]
COLOURS = ["black", "white", "navy", "red", "olive", "silver"]
WAREHOUSES = ["ams-1", "ams-2", "dallas", "newark", "osaka", "reno"]
ORDER_STATES = ["delivered"] * 12 + ["shipped", "shipped", "paid", "cancelled"]
ITEM_STATES = ["fulfilled"] * 13 + ["backordered", "returned", "cancelled"]
EVENT_KINDS = ["page_view"] * 5 + ["search", "search", "add_to_cart", "checkout", "login"]
BROWSERS = ["Chrome", "Chrome", "Safari", "Firefox", "Edge"]
DAYS = [str(date(2021, 1, 1) + timedelta(days)) for days in range(1500)]
CLOCK = [f"{h:02}:{m:02}:{s:02}" for h in range(24) for m in range(60) for s in range(60)]
SPAN = 1460 * len(CLOCK)  # Four years of orders, with days to spare for shipping.


def _moment(second: int) -> str:
    day, time = divmod(second, len(CLOCK))
    return f"{DAYS[day]} {CLOCK[time]}"


def _money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"


def _price(product: int) -> int:
    return (product * 7919 % 150 + 2) * 100 - 1


def _document(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False).replace("\\", "\\\\")


class Shop:
    """Makes each table's rows as lines of LOAD DATA text, in key order."""

    def __init__(self, scale: float) -> None:
        # Only random() is promised to give the same sequence in every Python version.
        self.random = random.Random(1).random
        self.customer_count = max(1, round(200_000 * scale))
        self.product_count = max(1, round(50_000 * scale))
        self.order_count = max(1, round(700_000 * scale))
        self.event_count = max(1, round(250_000 * scale))
        self.words = ["".join(self.pick(SYLLABLES) for _ in range(1 + self.below(3))) for _ in range(3000)]
        self.names = [word.title() for word in self.words]
        self.prose = self.words[:300] + FOREIGN_WORDS + self.words[300:]

    def below(self, limit: int) -> int:
        return int(self.random() * limit)

    def skewed(self, limit: int) -> int:
        """Favours small numbers, as sales and words do. This sets how well the data compresses."""
        return int(self.random() ** 3 * limit)

    def pick(self, choices: list[str]) -> str:
        return choices[int(self.random() * len(choices))]

    def sentence(self, length: int) -> str:
        return " ".join([self.prose[self.skewed(len(self.prose))] for _ in range(length)]) + "."

    def name(self) -> str:
        return self.names[self.skewed(len(self.names))]

    def address(self) -> str:
        return f"{1 + self.skewed(900)} {self.name()} Street, {self.name()}"

    def ordered_at(self, order: int) -> int:
        return order * SPAN // self.order_count

    def customers(self) -> Iterator[str]:
        for key in range(1, self.customer_count + 1):
            first, last = self.name(), self.name()
            preferences = _document(
                newsletter=self.random() < 0.3,
                language=self.pick(["en", "en", "de", "fr", "ja"]),
                interests=[self.words[self.skewed(60)] for _ in range(self.below(4))],
            )
            yield (
                f"{key}\t{first.lower()}.{last.lower()}{key}@{self.pick(DOMAINS)}\t{first} {last}\t"
                f"{self.address()}\t{self.pick(COUNTRIES)}\t{self.random() * 120 - 50:.5f}\t"
                f"{self.random() * 360 - 180:.5f}\t{preferences}\t"
                f"{_moment(key * SPAN // self.customer_count)}\n"
            )

    def products(self) -> Iterator[str]:
        for key in range(1, self.product_count + 1):
            lines = [self.sentence(6 + self.below(14)) for _ in range(2 + self.below(10))]
            description = "\\n".join(lines)
            attributes = _document(
                colour=self.pick(COLOURS),
                brand=self.name(),
                size={"width": self.below(90), "height": self.below(90), "unit": "cm"},
                tags=[self.words[self.skewed(400)] for _ in range(self.below(6))],
            )
            yield (
                f"{key}\tSKU-{key:08}\t{self.name()} {self.sentence(3)}\t{description}\t"
                f"{_money(_price(key))}\t{self.random() * 20!r}\t{attributes}\t"
                f"{_moment(self.below(SPAN))}\n"
            )

    def orders(self) -> Iterator[str]:
        for key in range(1, self.order_count + 1):
            note = self.sentence(3 + self.below(15)) if self.random() < 0.2 else NULL
            yield (
                f"{key}\tORD-{key * 7 + self.below(7):010}\t{1 + self.below(self.customer_count)}\t"
                f"{self.pick(ORDER_STATES)}\t{_money(500 + self.skewed(90_000))}\t"
                f"{self.address()}\t{note}\t{_moment(self.ordered_at(key))}\n"
            )

    def order_items(self) -> Iterator[str]:
        for order in range(1, self.order_count + 1):
            placed = self.ordered_at(order)
            created = _moment(placed)
            shipped = _moment(placed + self.below(400_000)) if self.random() < 0.95 else NULL
            warehouse = self.pick(WAREHOUSES)
            for line in range(1, 2 + self.below(7)):
                product = 1 + self.skewed(self.product_count)
                note = self.sentence(2 + self.below(12)) if self.random() < 0.3 else NULL
                serial = f"{self.below(2**32):08X}-{self.below(2**48):012X}"
                yield (
                    f"{order}\t{line}\t{product}\t{1 + self.skewed(6)}\t{_money(_price(product))}\t"
                    f"{self.skewed(400) / 1000}\t{self.pick(ITEM_STATES)}\t{warehouse}\t"
                    f"{serial}\t{note}\t{created}\t{shipped}\n"
                )

    def events(self) -> Iterator[str]:
        for position in range(self.event_count):
            # Version 4 UUIDs, spread evenly but drawn in order, which loads much faster.
            high = (position * 2**48 + self.below(2**48)) // self.event_count
            key = (
                f"{high:012x}4{self.below(2**12):03x}"
                f"{8 + self.below(4):x}{self.below(2**28):07x}{self.below(2**32):08x}"
            )
            customer = 1 + self.below(self.customer_count) if self.random() < 0.8 else NULL
            payload = _document(
                path=f"/products/{1 + self.skewed(self.product_count)}",
                query=self.sentence(1 + self.below(4)),
                client={"browser": self.pick(BROWSERS), "mobile": self.random() < 0.6},
                duration_ms=self.skewed(30_000),
            )
            yield (
                f"{key}\t{customer}\t{self.pick(EVENT_KINDS)}\t{payload}\t"
                f"{_moment(self.below(SPAN))}.{self.below(1000):03}\n"
            )


@dataclass(frozen=True)
class Table:
    name: str
    rows: Callable[[Shop], Iterator[str]]
    columns: str
    keys: str  # Added after the rows, which is several times faster.
    load_clause: str = ""


TABLES = [
    Table(
        "customers",
        Shop.customers,
        """id INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
        email VARCHAR(120) NOT NULL,
        name VARCHAR(80) NOT NULL,
        address VARCHAR(160) NOT NULL,
        country CHAR(2) NOT NULL,
        latitude DOUBLE NOT NULL,
        longitude DOUBLE NOT NULL,
        preferences JSON NOT NULL,
        created_at DATETIME NOT NULL""",
        "ADD UNIQUE KEY by_email (email), ADD KEY by_country (country, created_at)",
    ),
    Table(
        "products",
        Shop.products,
        """id INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
        sku CHAR(12) NOT NULL,
        title VARCHAR(160) NOT NULL,
        description TEXT NOT NULL,
        price DECIMAL(10,2) NOT NULL,
        weight DOUBLE NOT NULL,
        attributes JSON NOT NULL,
        updated_at DATETIME NOT NULL""",
        "ADD UNIQUE KEY by_sku (sku)",
    ),
    Table(
        "orders",
        Shop.orders,
        """id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
        reference CHAR(14) NOT NULL,
        customer_id INT UNSIGNED NOT NULL,
        state ENUM('paid','shipped','delivered','cancelled') NOT NULL,
        total DECIMAL(12,2) NOT NULL,
        ship_to VARCHAR(160) NOT NULL,
        note TEXT,
        placed_at DATETIME NOT NULL""",
        """ADD UNIQUE KEY by_reference (reference),
        ADD KEY by_customer (customer_id, placed_at),
        ADD CONSTRAINT orders_customer FOREIGN KEY (customer_id) REFERENCES customers (id)""",
    ),
    Table(
        "order_items",
        Shop.order_items,
        """order_id BIGINT UNSIGNED NOT NULL,
        line SMALLINT UNSIGNED NOT NULL,
        product_id INT UNSIGNED NOT NULL,
        quantity SMALLINT UNSIGNED NOT NULL,
        unit_price DECIMAL(10,2) NOT NULL,
        discount DOUBLE NOT NULL,
        state VARCHAR(16) NOT NULL,
        warehouse VARCHAR(16) NOT NULL,
        serial_number VARCHAR(32) NOT NULL,
        note VARCHAR(255),
        created_at DATETIME NOT NULL,
        shipped_at DATETIME,
        PRIMARY KEY (order_id, line)""",
        """ADD KEY by_product (product_id),
        ADD KEY by_warehouse (warehouse, shipped_at),
        ADD KEY by_created (created_at),
        ADD CONSTRAINT items_order FOREIGN KEY (order_id) REFERENCES orders (id),
        ADD CONSTRAINT items_product FOREIGN KEY (product_id) REFERENCES products (id)""",
    ),
    Table(
        "events",
        Shop.events,
        """id BINARY(16) NOT NULL PRIMARY KEY,
        customer_id INT UNSIGNED,
        kind VARCHAR(24) NOT NULL,
        payload JSON NOT NULL,
        occurred_at DATETIME(3) NOT NULL""",
        """ADD KEY by_customer (customer_id, occurred_at),
        ADD CONSTRAINT events_customer FOREIGN KEY (customer_id) REFERENCES customers (id)""",
        "(@id, customer_id, kind, payload, occurred_at) SET id = UNHEX(@id)",
    ),
]


def _batches(rows: Iterator[str]) -> Iterator[bytes]:
    while batch := "".join(itertools.islice(rows, BATCH_ROWS)):
        yield batch.encode()


def _load(connection: "Connection[Cursor]", table: Table, batch: bytes) -> None:
    with tempfile.NamedTemporaryFile(suffix=".tsv") as file, connection.cursor() as cursor:
        file.write(batch)
        file.flush()
        loaded = cursor.execute(
            f"LOAD DATA LOCAL INFILE %s INTO TABLE {table.name} CHARACTER SET utf8mb4 " + table.load_clause,
            (file.name,),
        )
        # LOAD DATA LOCAL turns bad values and duplicate keys into mere warnings.
        cursor.execute("SHOW WARNINGS LIMIT 3")
        if (warnings := cursor.fetchall()) or loaded != batch.count(b"\n"):
            raise RuntimeError(f"{table.name}: generated rows did not load cleanly: {warnings}")


def generate(socket: Path, scale: float) -> int:
    """Creates the database on a server with local_infile on, and returns its size as TSV."""
    shop = Shop(scale)
    text_size = 0
    connection = pymysql.connect(
        unix_socket=str(socket), user="root", charset="utf8mb4", local_infile=True, autocommit=True
    )
    with connection, connection.cursor() as cursor, ThreadPoolExecutor(1) as loader:
        cursor.execute("SET sql_log_bin = 0, foreign_key_checks = 0")
        cursor.execute(f"CREATE DATABASE {DATABASE} {CHARSET}")
        cursor.execute(f"USE {DATABASE}")
        for table in TABLES:
            cursor.execute(f"CREATE TABLE {table.name} ({table.columns}) ENGINE=InnoDB {CHARSET}")
            # The server loads one batch while the next is being made.
            loading = loader.submit(lambda: None)
            for batch in _batches(table.rows(shop)):
                loading.result()
                loading = loader.submit(_load, connection, table, batch)
                text_size += len(batch)
            loading.result()
            cursor.execute(f"ALTER TABLE {table.name} {table.keys}")
            cursor.execute(f"ANALYZE TABLE {table.name}")
    return text_size


def parse_scale(text: str) -> float:
    scale = float(text)
    if not 0 < scale < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return scale


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Create the database `{DATABASE}`, as root.")
    parser.add_argument("-S", "--socket", type=Path, required=True)
    parser.add_argument("--scale", type=parse_scale, default=1.0, help="1 is over 500 MB")
    options = parser.parse_args()
    print(f"{generate(options.socket, options.scale) / 1e6:.0f} MB as TSV")


if __name__ == "__main__":
    main()
