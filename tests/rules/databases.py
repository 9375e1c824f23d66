"""Runs a query on a table in DuckDB, in SQLite, and in a PostgreSQL server of its own."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd

_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _create(frame, table):
    columns = [f"{_quoted(c)} {_TYPES.get(frame[c].dtype.kind, 'TEXT')}" for c in frame]
    return f"CREATE TABLE {_quoted(table)} ({', '.join(columns)})"


def _cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def _result(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def in_duckdb(query, frame, table="data"):
    with duckdb.connect() as connection:
        connection.from_df(frame).create_view("given")
        connection.execute(f"CREATE TABLE {_quoted(table)} AS FROM given")
        return _result(connection.execute(query))


def in_sqlite(query, frame, table="data"):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_create(frame, table))
        marks = ", ".join("?" * frame.shape[1])
        connection.executemany(f"INSERT INTO {_quoted(table)} VALUES ({marks})", _cells(frame))
        return _result(connection.execute(query))


def postgres_folder():
    """Where the server's programs are, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


@contextmanager
def postgres():
    """Yield a function like `in_sqlite`. The server listens on loopback, with a password."""
    import psycopg

    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(password)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)

        def call(program, *arguments):
            command = [postgres_folder() / program, "-D", "cluster", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        def in_postgres(query, frame, table="data"):
            address = {"host": "127.0.0.1", "port": port, "user": "postgres", "password": password}
            with closing(psycopg.connect(**address)) as connection:  # never commits
                connection.execute(_create(frame, table))
                with connection.cursor().copy(f"COPY {_quoted(table)} FROM STDIN") as copy:
                    for row in _cells(frame):
                        copy.write_row(row)
                return _result(connection.execute(query))

        security = ("-U", "postgres", "-A", "scram-sha-256", "--pwfile=password")
        call("initdb", *security, "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        call("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        try:
            yield in_postgres
        finally:
            call("pg_ctl", "-m", "immediate", "-w", "stop")
