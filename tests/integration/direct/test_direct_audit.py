"""Every kind of table that goes the direct way, on each server, against what the server keeps outside the pages."""

import pytest

from harness.direct import DIRECT, DURABLE, audit, imports_keyless, tables

FLAVORS = [
    *(pytest.param(flavor, marks=pytest.mark.slow) for flavor in ("mariadb", "mysql-8.4")),
    *(pytest.param(flavor, marks=pytest.mark.versions) for flavor in ("mariadb-11.8", "mysql-9.7")),
    pytest.param("mysql-8.0", marks=pytest.mark.exhaustive),
]

KINDS = """
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE d (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < 39)
    SELECT a.i * 40 + b.i + 1 FROM d a, d b;

CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY, k INT, v VARCHAR(40) COLLATE {collation}, UNIQUE (v), KEY (k))
    AUTO_INCREMENT = 5000;
INSERT INTO counted SELECT n, n % 50, CONCAT(ELT(1 + n % 4, 'l·', 'Lä', 'и\u0306', '\u0e40\u0e01'), n) FROM numbers;
CREATE TABLE counted_second (k VARCHAR(64) COLLATE {collation} PRIMARY KEY, id BIGINT AUTO_INCREMENT, KEY (id));
INSERT INTO counted_second SELECT SHA2(n, 256), n FROM numbers;
CREATE TABLE keyless (n INT, v CHAR(9), KEY (n)) SELECT n, 'old' v FROM numbers;
CREATE TABLE ranged (id INT AUTO_INCREMENT PRIMARY KEY, k INT, KEY (k)) AUTO_INCREMENT = 5000 PARTITION BY RANGE (id) (
    PARTITION a VALUES LESS THAN (700), PARTITION b VALUES LESS THAN (4000), PARTITION c VALUES LESS THAN MAXVALUE);
INSERT INTO ranged SELECT n, n % 50 FROM numbers;
CREATE TABLE keyless_parts (n INT, v CHAR(9), KEY (n)) PARTITION BY KEY (n) PARTITIONS 2 SELECT * FROM keyless;
CREATE TABLE words (id INT PRIMARY KEY, v TEXT, FULLTEXT (v));
INSERT INTO words SELECT n, CONCAT('word', n % 40, ' only', n) FROM numbers WHERE n < 200;

CREATE TABLE compact (id INT AUTO_INCREMENT PRIMARY KEY, b MEDIUMBLOB, v VARCHAR(9000), j JSON,
    w CHAR(255) CHARACTER SET utf32, KEY (b(767)), KEY (v(191))) ROW_FORMAT=COMPACT;
INSERT INTO compact SELECT n, RPAD(n, ELT(1 + n % 4, 7000, 17080, 33400, 750) + n, SHA2(n, 256)),
    IF(n % 5, NULL, RPAD(n, 75 * n, 'ß')), IF(n % 7, NULL, JSON_ARRAY(n, RPAD('', 900 * n, 'j'))), IF(n % 3, NULL, n)
    FROM numbers WHERE n < 80;

CREATE TABLE computed (twice BIGINT AS (2 * n) STORED, id INT AUTO_INCREMENT PRIMARY KEY, n INT(5) ZEROFILL, doc JSON,
    name VARCHAR(20), f FLOAT, owner INT, half DOUBLE AS (f / 2) VIRTUAL,
    label VARCHAR(60) COLLATE {collation} AS (CONCAT(UPPER(name), 'é', n)) STORED, third FLOAT AS (half / 3) STORED,
    kind ENUM('a', 'b') AS (ELT(1 + n % 3, 'a', 'b')) STORED, day DATE AS (DATE '2020-02-28' + INTERVAL n DAY) STORED,
    part VARCHAR(20) AS (JSON_EXTRACT(doc, '$.a')) STORED, KEY (label), KEY (kind, twice), KEY (owner),
    CONSTRAINT owned FOREIGN KEY (owner) REFERENCES numbers (n) ON DELETE CASCADE);
INSERT INTO computed (id, n, doc, name, f, owner) SELECT n, NULLIF(n, 7), JSON_OBJECT('a', n / 4),
    ELT(n % 3, 'straße', 'a\\tb'), n / 7, n FROM numbers;
"""


@pytest.mark.parametrize("flavor", FLAVORS)
def test_each_kind_of_table_lives_on_like_its_twin(myhaul, source, target, new_server, db, dump):
    collation = "utf8mb4_uca1400_ai_ci" if source.is_mariadb else "utf8mb4_0900_as_cs"
    source.script(KINDS.replace("{collation}", collation), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    detours = [] if imports_keyless(source) else ["keyless", "keyless_parts"]

    def load(server, *options):
        result = myhaul("load", "-d", dump, *options, on=server)
        assert not result.warnings
        if options == DIRECT:
            assert [table for table in tables(source, db) if f"{table}: direct" not in result.stderr] == detours

    audit(target, new_server(*DURABLE), [db], load)
