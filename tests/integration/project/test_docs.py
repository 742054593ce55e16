"""Runs each command of the README and the docs, with this test's servers and folders in place of the examples'."""

import gzip
import re
import shlex
import shutil
import subprocess
from contextlib import closing

import pytest

from harness.binlogs import last_id, moment
from harness.cases import SAMPLE
from harness.cluster import binlog_end
from harness.places import Bucket
from harness.programs import find_program, run
from harness.runner import PROGRAM, ROOT, Myhaul
from harness.servers import Server, binlog_options, memory_directory

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# test_tutorial.py, test_runbooks.py and test_format.py run these whole, test_packages.py and test_install.py build and
# install, and the scripts are what runs the tests.
RUN_ELSEWHERE = ("tutorial.md", "restoring.md", "format.md")
INSTALLS = re.compile(
    r"(sudo |\w+=\$\()?(apt|dnf|cmake|docker|install|systemctl|journalctl|editor|packaging/|scripts/)"
)

SETTING = re.compile(r"export |set -")


def commands_of(page):
    """Each with the lines before it that set the shell up."""
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        lines = [line.strip() for line in re.sub(r"(\\|(?<=\|))\n", " ", block).splitlines()]
        for line in lines:
            if line and not line.startswith("#") and not SETTING.match(line) and not INSTALLS.match(line):
                yield "\n".join([*filter(SETTING.match, lines), line])


COMMANDS = {command: page.name for page in PAGES if page.name not in RUN_ELSEWHERE for command in commands_of(page)}

EXTRA = """
ALTER TABLE shop.orders ADD year INT DEFAULT 2026;
ALTER TABLE shop.customers ADD COLUMN IF NOT EXISTS phone CHAR(9), ADD COLUMN IF NOT EXISTS born DATE;
CREATE TABLE shop.events (created DATETIME);
CREATE DATABASE crm;
CREATE USER backup@localhost, backup@127.0.0.1, admin@127.0.0.1, repl@127.0.0.1 IDENTIFIED BY 'secret';
GRANT ALL ON *.* TO backup@localhost, backup@127.0.0.1, admin@127.0.0.1, repl@127.0.0.1;
"""


@pytest.fixture(scope="module")
def db1():
    options = [*binlog_options("mariadb", 1), "--skip-name-resolve"]
    with Server("mariadb", options, tcp=True, parent=memory_directory()) as server:
        server.script(SAMPLE.read_text() + EXTRA)
        yield server


def option_file(page, start):
    return next(each for each in re.findall(r"```ini\n(.*?)```", (ROOT / page).read_text(), re.DOTALL) if start in each)


@pytest.fixture(scope="module")
def files(db1, tmp_path_factory):
    """Whatever a command takes for granted."""
    path = tmp_path_factory.mktemp("files")
    run(find_program("age-keygen"), "-o", path / "backup.key")
    (path / "backup-key.pub").write_text(run("age-keygen", "-y", path / "backup.key"))
    (path / "mask.key").write_text("0123456789abcdef" * 2)
    (path / "names.txt").write_text("Ann\n")
    (path / "staging.cnf").write_text(option_file("docs/masking.md", "keyed").replace("/etc/myhaul/", ""))
    (path / "backup.cnf").write_text("[client]\nuser = backup\n")
    (path / "seed.cnf").write_text(option_file("docs/replicas.md", "myhaul-target").replace("…", '""'))
    with closing(Myhaul(path)) as myhaul:
        myhaul("backup", "-o", "backups", on=db1)
        (first,) = path.glob("backups/2*")
        manifest = first / "manifest.json"
        old = shutil.copytree(first, path / "backups/2026-01-31T021500Z")
        (old / manifest.name).write_text(re.sub(r"\d{4}-[\d-]+T[\d:]+", "2026-01-30T02:15:00", manifest.read_text()))
        for name in ("backups/monday", "DUMP"):
            shutil.copytree(first, path / name)
        myhaul("dump", "-o", "secret", "--encrypt-to", (path / "backup-key.pub").read_text().strip(), on=db1)
        myhaul("dump", "-B", "shop", "--layout", "mydumper", "-o", "export", on=db1)
        (path / "shop.tar").write_bytes(myhaul("dump", "-B", "shop", "-o", "-", on=db1).output)
    dump = [find_program("mariadb-dump"), "--no-defaults", "-S", db1.socket, "-u", "root", "--routines"]
    (path / "backup.sql.gz").write_bytes(gzip.compress(subprocess.check_output([*dump, "--databases", "shop"]), 1))
    (path / "blog.sql").write_bytes(subprocess.check_output([*dump, "shop", "events"]))
    return path


class Stage:
    def __init__(self, myhaul, db1, db2, directory):
        self.myhaul, self.db1, self.db2, self.directory = myhaul, db1, db2, directory
        self.points = {}

    def adapt(self, command):
        file, position, *_ = self.db1.sql("SHOW MASTER STATUS")[0]
        source = f"-h 127.0.0.1 -P {self.db1.port}"
        local = self.db2 if "-h db1" in command else self.db1
        for example, real in {
            r"-h (db1( -P \d+)?|clone)": source,
            r"-h db2": "",
            r"-S \S+": "",
            r" -p\b": "",
            r"mysql://root@(db2(:\d+)?|staging)": shlex.quote(self.db2.url),
            r"mysql://root@localhost": shlex.quote(local.url),
            r"@writer": f"@127.0.0.1:{self.db1.port}",
            r"mysql-bin-changelog\S+": f"{file}:{position}",
            r"age1…": "$(cat backup-key.pub)",
            r" (/var/\S*/|~/|/(?=backups))": " ",
            r" AWS_PROFILE=\w+": "",
            r"eu-west-1": "us-east-1",
            r"\bsudo |\bssh db\d | \| less$": "",
            **self.points,
        }.items():
            command = re.sub(example, real, command, flags=re.MULTILINE)
        return command

    def run(self, command):
        source, target = (f"--no-defaults -S {server.socket} -u root" for server in (self.db1, self.db2))
        prelude = f"""
            set -e -o pipefail
            myhaul() {{
                case $1 in load | verify | myloader) login="{target}" ;; *) login="{source}" ;; esac
                [[ $* != *seed.cnf* ]] || login=${{login% -u root}}
                [[ $* == *--continuous* ]] && limit="timeout --preserve-status 1" || limit=
                $limit {shlex.quote(str(PROGRAM))} "$1" $login "${{@:2}}"
            }}
            mydumper() {{ myhaul mydumper "$@"; }}
            myloader() {{ myhaul myloader "$@"; }}
            mysql() {{ mariadb {target} "$@"; }}
            mysqldump() {{ mariadb-dump {source} "$@"; }}
        """
        env = self.myhaul.environment()
        env["PATH"] = f"{self.directory}:{env['PATH']}"
        script = prelude + self.adapt(command)
        done = subprocess.run(["bash", "-c", script], cwd=self.directory, env=env, capture_output=True, timeout=120)
        assert done.returncode == 0, f"{self.adapt(command)}\n{done.stderr.decode()}"

    def archive_two_mistakes(self, command):
        shutil.rmtree(self.directory / "backups")
        self.run("myhaul backup -o backups")
        file, position = binlog_end(self.db1)
        self.points[r"binlog\.000042:81920"] = f"{file}:{position}"
        for order, example in enumerate(["0-1-4711", "0-1-4712"], 1):
            self.db1.sql("UPDATE shop.orders SET year = year + 1 WHERE id = %s", order)
            self.points[example] = last_id(self.db1)
        if "14:31:59" in command:
            self.points["2026-01-31 14:31:59"] = moment()
        self.run("myhaul archive -o backups")

    def prepare(self, command):
        """Makes true what the text around the command says."""
        if output := re.search(r"(?:dump(?:er)?|keygen) (?:.* )?-o /?(\w\S*)", command):
            run("rm", "-rf", self.directory / output[1])
        for program in ("lvcreate", "zfs"):
            (self.directory / program).symlink_to(find_program("true"))
        if re.search(r"--server|-T shop.orders --(rename|drop-table)|--if-exists merge", command):
            self.run("myhaul load -d DUMP")
        if "--encrypt-to" in command or "--identity" in command:
            shutil.rmtree(self.directory / "backups")
            self.run("myhaul backup -o backups --encrypt-to age1…")
        if re.search("--until|myhaul (history|undo)", command):
            self.archive_two_mistakes(command)
        if "load -d s3:" in command:
            self.run("myhaul backup -o " + command.split()[-1])
        if "myhaul/SHA256SUMS" in command:
            self.directory /= "export"
        elif "SHA256SUMS" in command or "*.age" in command:
            shutil.copy(self.directory / "backup.key", self.directory / "secret")
            self.directory /= "secret"


@pytest.mark.slow
@pytest.mark.parametrize("flavor", ["mariadb"])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: f"{COMMANDS[command]}: {command.splitlines()[-1]}")
def test_command(myhaul, db1, files, new_server, tmp_path, request, command):
    needs_own = re.search("--users|--replicate", command)
    db2 = new_server(*binlog_options("mariadb", 2)) if needs_own else request.getfixturevalue("target")
    if "s3://" in command:
        minio = request.getfixturevalue("minio")
        myhaul.env |= minio.environment()
        command = command.replace("acme-backups", Bucket(minio, f"docs-{list(COMMANDS).index(command)}").name)
    stage = Stage(myhaul, db1, db2, shutil.copytree(files, tmp_path / "files"))
    stage.prepare(command)
    try:
        stage.run(command)
    finally:
        db1.drop_databases("shop_test")


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_each_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / path if path else page
            assert linked.exists(), (page.name, path)
            assert not anchor or anchor in anchors_of(linked), (page.name, path, anchor)
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()]
