"""Runs an embedded ClickHouse with its own HTTP listener, in the current directory.

Usage: http_listener.py HTTP_PORT
"""

import shutil
import sys
from pathlib import Path

import _chdb

# The listener closes when the script ends, so its last query is endless.
SCRIPT = """
    SYSTEM START LISTEN HTTP;
    SELECT getServerPort('http_port') INTO OUTFILE 'http_port' FORMAT TSV;
    SELECT sleep(2) FROM system.zeros SETTINGS max_block_size = 1 FORMAT Null
"""


def main() -> None:
    templates = Path(__file__).parent
    listener = f"<listen_host>127.0.0.1</listen_host><http_port>{int(sys.argv[1])}</http_port>"
    config = (templates / "config.xml").read_text()
    Path("config.xml").write_text(config.replace("<clickhouse>", f"<clickhouse>{listener}", 1))
    if not Path("users.xml").exists():
        shutil.copy(templates / "users.xml", ".")
    _chdb.query(SCRIPT, "TSV", path="store")


if __name__ == "__main__":
    main()
