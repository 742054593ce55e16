"""Dumps as each generation of mydumper lays them out, whole and damaged."""

import gzip
import signal
import subprocess

import pytest

from harness.originals import Original
from harness.servers import wait_until

ONE_FLAVOR = pytest.mark.parametrize("flavor", ["mariadb"])
HEADER = "/*!40101 SET NAMES binary*/;\n/*!40014 SET FOREIGN_KEY_CHECKS=0*/;\n/*!40103 SET TIME_ZONE='+00:00' */;\n"
TABLE = (
    "CREATE TABLE `{}` (\n  `id` int(11) NOT NULL,\n  `v` varchar(20) DEFAULT NULL,\n  PRIMARY KEY (`id`),\n"
    "  KEY `by_v` (`v`)\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;\n"
)
DATABASE = "CREATE DATABASE `old` /*!40100 DEFAULT CHARACTER SET utf8mb4 */;\n"
TEXT_METADATA = "Started dump at: 2021-03-04 05:06:07\nFinished dump at: 2021-03-04 05:16:07\n"
INI_METADATA = "# Started dump at: 2024-01-02 03:04:05\n{}# Finished dump at: 2024-01-02 03:14:05\n"
LOAD_DATA = (
    "LOAD DATA LOCAL INFILE '{}' {}INTO TABLE `a.b` CHARACTER SET binary FIELDS TERMINATED BY '{}' ENCLOSED BY '{}' "
    "ESCAPED BY '\\\\' LINES STARTING BY '' TERMINATED BY '\\n' {}(`id`,`v`);\n"
)
ALIASED = {
    "old-schema-create.sql": DATABASE,
    "old.mydumper_0-schema.sql": HEADER + TABLE.format("a.b"),
}
ROWS = [(1, 'é;\n"'), (2, None), (3, "")]
GENERATIONS = {
    "0.9": {
        "metadata": TEXT_METADATA,
        "old-schema-create.sql": DATABASE,
        "old.a.b-schema.sql": HEADER + "\n" + TABLE.format("a.b"),
        "old.a.b.sql": HEADER + 'INSERT INTO `a.b` VALUES\n(1,"é;\\n\\""),\n(2,NULL),\n(3,"");\n',
    },
    "0.12": {
        "metadata": TEXT_METADATA,
        **ALIASED,
        "old.mydumper_0-metadata": "3",
        "old.mydumper_0-checksum": "123",
        "old.mydumper_0.00000.sql.gz": HEADER + 'INSERT INTO `a.b` VALUES(1,"é;\\n\\"")\n,(2,NULL)\n;\n',
        "old.mydumper_0.00007.00001.sql.gz": HEADER + 'INSERT INTO `a.b` (`v`,`id`) VALUES("",3)\n;\n',
    },
    "0.15": {
        "metadata": INI_METADATA.format("[`old`.`mydumper_0`]\nreal_table_name=a.b\nRows = 3\n"),
        **ALIASED,
        "old.mydumper_0.00000.sql.zst": HEADER
        + LOAD_DATA.format("old.mydumper_0.00000.dat.zst", "REPLACE ", "\\t", "", ""),
        "old.mydumper_0.00000.dat.zst": '1\té;\\n\\"\n2\t\\N\n3\t\n',
    },
    "0.17": {
        "metadata": INI_METADATA.format(
            '[config]\nquote_character = DOUBLE_QUOTE\n["old"."mydumper_0"]\nreal_table_name=a.b\nrows = 3\n'
        ),
        "old-schema-create.sql": "/*!40101 SET SQL_MODE='ANSI_QUOTES'*/;\n" + DATABASE.replace("`", '"'),
        "old.mydumper_0-schema.sql": "/*!40101 SET SQL_MODE='ANSI_QUOTES'*/;\n" + TABLE.format("a.b").replace("`", '"'),
        "old.mydumper_0.00000.sql": HEADER + "/*!40101 SET SQL_MODE='ANSI_QUOTES'*/;\n"
        "INSERT INTO \"a.b\" VALUES(1,'é;\\n\\\"')\n,(2,NULL)\n,(3,'')\n;\n",
    },
    "1.0": {
        "metadata": INI_METADATA.format(
            "[config]\nquote-character = BACKTICK\ndrop-database = 1\n"
            "[`old`.`mydumper_0`]\nreal_table_name=a.b\nrows = 3\n"
        ),
        **ALIASED,
        "old.mydumper_0.00000.sql": HEADER
        + LOAD_DATA.format("old.mydumper_0.00000.dat", "", ",", '"', "IGNORE 1 LINES "),
        "old.mydumper_0.00000.dat": '"id","v"\n1,"é;\\n\\""\n2,\\N\n3,""\n',
    },
}


def write(folder, files):
    folder.mkdir()
    for name, text in files.items():
        data = text.encode()
        if name.endswith(".gz"):
            data = gzip.compress(data)
        elif name.endswith(".zst"):
            data = subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("generation", GENERATIONS)
def test_generation(myhaul, target, dump, generation):
    write(dump, GENERATIONS[generation])
    target.script("CREATE DATABASE old; CREATE TABLE old.bystander (i INT)")
    myhaul("myloader", "-d", dump, "-M", on=target)
    assert target.sql("SELECT * FROM old.`a.b` ORDER BY id") == ROWS
    assert len(target.sql("SHOW TABLES FROM old")) == 2
    myhaul("load", "-d", dump, "--rename", "old.`a.b`=new.t", "--defer-indexes-above", 0, on=target)
    assert target.sql("SELECT * FROM new.t FORCE INDEX (by_v) ORDER BY id") == ROWS


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_missing_or_cut_file_is_damage(myhaul, dump, generation):
    write(dump, GENERATIONS[generation])
    myhaul("verify", "-d", dump)
    for path in sorted(dump.iterdir()):
        whole = path.read_bytes()
        if path.name.endswith(("-metadata", "-checksum")):
            continue
        path.write_bytes(whole[: -30 if path.name == "metadata" else -3])
        myhaul("verify", "-d", dump, status=3)
        path.unlink()
        # 0.9 has no counts, and a dump need not have definitions.
        if "-schema" not in path.name and path.name != "old.a.b.sql":
            myhaul("verify", "-d", dump, status=3)
        path.write_bytes(whole)


def test_lost_programs_are_damage(myhaul, dump):
    files = GENERATIONS["1.0"]
    metadata = files["metadata"].replace("# Finished", "[`old`]\npost_checksum = 1A2B\n# Finished")
    write(dump, files | {"metadata": metadata, "old-schema-post.sql": HEADER + "CREATE PROCEDURE `p`()\nDO 1;\n"})
    myhaul("verify", "-d", dump)
    (dump / "old-schema-post.sql").write_text(HEADER)
    assert "old-schema-post.sql" in myhaul("verify", "-d", dump, status=3).stderr


@ONE_FLAVOR
@pytest.mark.parametrize(
    "text",
    ["DROP DATABASE other;\n", "INSERT INTO `other` VALUES\n(4,NULL);\n", "INSERT INTO `a.b` VALUES\n(4,USER());\n"],
)
def test_a_file_of_rows_is_never_run(myhaul, target, dump, text):
    files = GENERATIONS["0.9"]
    write(dump, files | {"old.a.b.sql": files["old.a.b.sql"] + text})
    assert "old.a.b.sql" in myhaul("myloader", "-d", dump, on=target, status=3).stderr
    assert target.databases() == []


@ONE_FLAVOR
@pytest.mark.threaded
def test_resume_within_one_large_file(myhaul, target, dump):
    rows = 400_000
    statements = (
        "INSERT INTO `a.b` VALUES\n" + ",\n".join(f'({i},"{i:020}")' for i in range(first, first + 1000)) + ";\n"
        for first in range(0, rows, 1000)
    )
    write(dump, GENERATIONS["0.9"] | {"old.a.b.sql": HEADER + "".join(statements)})
    loading = myhaul.start("myloader", "-d", dump, "-t", 2, on=target)
    inserting = "SELECT COUNT(*) FROM information_schema.INNODB_TRX WHERE trx_rows_modified > 100"
    wait_until(lambda: not loading.running or target.value(inserting), "rows")
    loading.send_signal(signal.SIGKILL)
    loading.wait((0, -signal.SIGKILL))
    myhaul("myloader", "-d", dump, "--resume", "-M", on=target)
    assert target.sql("SELECT COUNT(*), SUM(v = id) FROM old.`a.b`") == [(rows, rows)]


@ONE_FLAVOR  # MySQL 8.4 has renamed the statement with which it asks for the position.
def test_seeding_from_an_old_dump(myhaul, cluster, dump, tmp_path):
    east = cluster.primaries["east"]
    east.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", "east")
    Original("0.10", tmp_path).dump(east, "-B", "east", "-o", dump)
    east.sql("INSERT INTO east.t VALUES (2)")
    source = f"mysql://copier@127.0.0.1:{cluster.port('east')}"
    myhaul("load", "-d", dump, "--replicate", "--replicate-from", source, on=cluster.replica)
    assert list(cluster.status()) == [""]
    cluster.assert_converges()


@pytest.mark.parametrize("left", [{"metadata": ""}, {"metadata.partial": "Started dump at: 2024-01-03 03:04:05\n"}])
def test_a_dump_that_was_left_unfinished(myhaul, dump, left):
    write(dump, GENERATIONS["0.9"] | left)
    assert "metadata" in myhaul("verify", "-d", dump, status=3).stderr
