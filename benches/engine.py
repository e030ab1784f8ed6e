"""Computes a log's leases with one SQL query: `python -m benches.engine ENGINE LOG LEASES`.

Prints the query's seconds, and how many leases differ from those in LEASES. The engines get an easier
job than leasedex: one line form, no releases, a hash for a holder, and a result that stays in memory.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benches.process import seconds

QUERIES = Path(__file__).parent / "sql"


def connect(engine: str) -> Callable[[str], Any]:
    """Gives a function that runs a statement and returns its rows."""
    if engine == "DuckDB":
        import duckdb

        connection = duckdb.connect()
        connection.execute("SET enable_progress_bar = false")
        return lambda statement: connection.execute(statement).fetchall()

    from chdb.session import Session

    session = Session()
    return lambda statement: [line.split(",") for line in str(session.query(statement, "CSV")).splitlines()]


def main() -> None:
    engine, log, expected = sys.argv[1:]
    paths = {"log": log.replace("'", "''"), "expected": expected.replace("'", "''")}
    compute, compare = (QUERIES / f"{engine.lower()}.sql").read_text().format(**paths).split(";")[:2]
    execute = connect(engine)
    print(seconds(lambda: execute(compute)), execute(compare)[0][0])


if __name__ == "__main__":
    main()
