"""TPC-H's eight tables, with the rows of tpchgen-cli: data that is not of this project's making.

They have the primary and foreign keys of the specification, and indexes on the two dates that its queries filter by.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pymysql

import dataset
from harness.servers import Server
from measure import BenchError

# Makes about as much text as the shop at the same scale.
SCALE_FACTOR = 0.5

TABLES = {
    "region": """
        r_regionkey INT NOT NULL, r_name CHAR(25) NOT NULL, r_comment VARCHAR(152), PRIMARY KEY (r_regionkey)""",
    "nation": """
        n_nationkey INT NOT NULL, n_name CHAR(25) NOT NULL, n_regionkey INT NOT NULL, n_comment VARCHAR(152),
        PRIMARY KEY (n_nationkey)""",
    "part": """
        p_partkey INT NOT NULL, p_name VARCHAR(55) NOT NULL, p_mfgr CHAR(25) NOT NULL, p_brand CHAR(10) NOT NULL,
        p_type VARCHAR(25) NOT NULL, p_size INT NOT NULL, p_container CHAR(10) NOT NULL,
        p_retailprice DECIMAL(15,2) NOT NULL, p_comment VARCHAR(23) NOT NULL, PRIMARY KEY (p_partkey)""",
    "supplier": """
        s_suppkey INT NOT NULL, s_name CHAR(25) NOT NULL, s_address VARCHAR(40) NOT NULL, s_nationkey INT NOT NULL,
        s_phone CHAR(15) NOT NULL, s_acctbal DECIMAL(15,2) NOT NULL, s_comment VARCHAR(101) NOT NULL,
        PRIMARY KEY (s_suppkey)""",
    "partsupp": """
        ps_partkey INT NOT NULL, ps_suppkey INT NOT NULL, ps_availqty INT NOT NULL,
        ps_supplycost DECIMAL(15,2) NOT NULL, ps_comment VARCHAR(199) NOT NULL, PRIMARY KEY (ps_partkey, ps_suppkey)""",
    "customer": """
        c_custkey INT NOT NULL, c_name VARCHAR(25) NOT NULL, c_address VARCHAR(40) NOT NULL, c_nationkey INT NOT NULL,
        c_phone CHAR(15) NOT NULL, c_acctbal DECIMAL(15,2) NOT NULL, c_mktsegment CHAR(10) NOT NULL,
        c_comment VARCHAR(117) NOT NULL, PRIMARY KEY (c_custkey)""",
    "orders": """
        o_orderkey INT NOT NULL, o_custkey INT NOT NULL, o_orderstatus CHAR(1) NOT NULL,
        o_totalprice DECIMAL(15,2) NOT NULL, o_orderdate DATE NOT NULL, o_orderpriority CHAR(15) NOT NULL,
        o_clerk CHAR(15) NOT NULL, o_shippriority INT NOT NULL, o_comment VARCHAR(79) NOT NULL,
        PRIMARY KEY (o_orderkey)""",
    "lineitem": """
        l_orderkey INT NOT NULL, l_partkey INT NOT NULL, l_suppkey INT NOT NULL, l_linenumber INT NOT NULL,
        l_quantity DECIMAL(15,2) NOT NULL, l_extendedprice DECIMAL(15,2) NOT NULL, l_discount DECIMAL(15,2) NOT NULL,
        l_tax DECIMAL(15,2) NOT NULL, l_returnflag CHAR(1) NOT NULL, l_linestatus CHAR(1) NOT NULL,
        l_shipdate DATE NOT NULL, l_commitdate DATE NOT NULL, l_receiptdate DATE NOT NULL,
        l_shipinstruct CHAR(25) NOT NULL, l_shipmode CHAR(10) NOT NULL, l_comment VARCHAR(44) NOT NULL,
        PRIMARY KEY (l_orderkey, l_linenumber)""",
}

INDEXES = {
    "nation": ["n_regionkey"],
    "supplier": ["s_nationkey"],
    "partsupp": ["ps_suppkey"],
    "customer": ["c_nationkey"],
    "orders": ["o_custkey", "o_orderdate"],
    "lineitem": ["l_partkey, l_suppkey", "l_suppkey", "l_shipdate"],
}

FOREIGN_KEYS = [
    ("nation", "n_regionkey", "region", "r_regionkey"),
    ("supplier", "s_nationkey", "nation", "n_nationkey"),
    ("partsupp", "ps_partkey", "part", "p_partkey"),
    ("partsupp", "ps_suppkey", "supplier", "s_suppkey"),
    ("customer", "c_nationkey", "nation", "n_nationkey"),
    ("orders", "o_custkey", "customer", "c_custkey"),
    ("lineitem", "l_orderkey", "orders", "o_orderkey"),
    ("lineitem", "l_partkey, l_suppkey", "partsupp", "ps_partkey, ps_suppkey"),
]


def _write_rows(scale: float, folder: str) -> None:
    program = Path(sys.executable).with_name("tpchgen-cli")
    command = [str(program), "--quiet", f"--scale-factor={scale * SCALE_FACTOR:g}", f"--output-dir={folder}"]
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"cannot generate TPC-H: {error}") from error


def generate(server: Server, scale: float) -> None:
    connection = pymysql.connect(unix_socket=str(server.socket), user="root", local_infile=True, autocommit=True)
    with tempfile.TemporaryDirectory(dir=server.datadir.parent) as folder, connection, connection.cursor() as cursor:
        _write_rows(scale, folder)
        cursor.execute("SET sql_log_bin = 0, foreign_key_checks = 0")
        cursor.execute(f"CREATE DATABASE {dataset.DATABASE} {dataset.CHARSET}")
        cursor.execute(f"USE {dataset.DATABASE}")
        for table, columns in TABLES.items():
            cursor.execute(f"CREATE TABLE {table} ({columns})")
            load = f"LOAD DATA LOCAL INFILE %s INTO TABLE {table} FIELDS TERMINATED BY '|' LINES TERMINATED BY '|\\n'"
            cursor.execute(load, [f"{folder}/{table}.tbl"])
            if cursor.execute("SHOW WARNINGS"):
                raise BenchError(f"TPC-H's {table} does not load cleanly: {cursor.fetchone()}")
        for table, indexes in INDEXES.items():
            cursor.execute(f"ALTER TABLE {table} {', '.join(f'ADD KEY ({columns})' for columns in indexes)}")
        for table, columns, parent, key in FOREIGN_KEYS:
            cursor.execute(f"ALTER TABLE {table} ADD FOREIGN KEY ({columns}) REFERENCES {parent} ({key})")
        cursor.execute(f"ANALYZE TABLE {', '.join(TABLES)}")
