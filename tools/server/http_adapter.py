"""Serves ClickHouse's HTTP interface from an embedded build that has no listener.

Usage: http_adapter.py HTTP_PORT

SQL, settings, formats, decompression, deduplication and error texts are the release's own. The
adapter runs one query at a time, and has no users, no query_log and no streamed responses. An
insert's data reaches the engine as a file in the current directory.
"""

import re
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import _chdb

NON_SETTING_PARAMETERS = {"query", "query_id", "database", "default_format", "wait_end_of_query"}
INSERT_KEYWORD = re.compile(rb"\s*INSERT\b", re.I)
# The quoted alternatives consume literals and names, so that no keyword matches inside one.
INSERT_TOKEN = re.compile(
    rb"""'(?:[^'\\]|\\.)*' | `(?:[^`\\]|\\.)*` | "(?:[^"\\]|\\.)*"
    | (?P<settings>\bSETTINGS\b)
    | (?P<input>\bFROM\s+input\()
    | (?P<values>\bVALUES\s*(?=\())
    | \bFORMAT\s+(?P<format>\w+)[ \t]*\r?\n?""",
    re.I | re.S | re.X,
)
# These builds do not run the task that deletes dropped tables, so DROP ... SYNC would never return.
SYNCHRONOUS_DROP = re.compile(rb"(?is)^(\s*DROP\b.*)\sSYNC\s*$")
DATA_FILE = "insert_data"


def quote_literal(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def extract_insert_data(request: bytes) -> tuple[bytes, bytes | None]:
    """Splits off an INSERT's inline data, and rewrites the statement to read it from DATA_FILE."""
    if not INSERT_KEYWORD.match(request):
        return request, None
    tokens: dict[str | None, re.Match[bytes]] = {}
    for token in INSERT_TOKEN.finditer(request):
        tokens.setdefault(token.lastgroup, token)
        if token.lastgroup in ("format", "values"):
            break
    else:
        return request, None
    statement, data = request[: token.start()], request[token.end() :]
    data_format = token["format"] or b"Values"
    file_name = DATA_FILE.encode()
    if source := tokens.get("input"):
        table_function = b"FROM file('%s', '%s', " % (file_name, data_format)
        return statement[: source.start()] + table_function + statement[source.end() :], data
    index = tokens["settings"].start() if "settings" in tokens else len(statement)
    parts = (statement[:index], file_name, statement[index:], data_format)
    return b"%s FROM INFILE '%s' %s FORMAT %s" % parts, data


def normalize_error(message: str) -> str:
    """Removes what the embedded client and the use of DATA_FILE add to the server's message."""
    message = re.sub(r"(?s)^(Code: \d+\. DB::Exception: )\1(.*)\. \(\w+\)$", r"\1\2", message)
    return re.sub(
        r": \(in file/uri [^)]*\)|: While executing File|: data for INSERT was parsed from file",
        "",
        message,
    )


class Engine:
    """The embedded engine's single session."""

    def __init__(self) -> None:
        self._connection = _chdb.connect("store")
        self._lock = threading.Lock()
        self._settings: dict[str, str] = {}
        self._execute("CREATE DATABASE IF NOT EXISTS default")

    def _execute(self, statement: str | bytes, output_format: str = "TSV") -> bytes:
        try:
            return bytes(self._connection.query(statement, output_format).bytes())
        except UnicodeDecodeError as error:
            # The binding cannot convert an error message that quotes binary data.
            raise RuntimeError(error.object.decode(errors="replace")) from None

    def _decompress(self, body: bytes, encoding: str) -> bytes:
        Path("request_body").write_bytes(body)
        source = f"file('request_body', RawBLOB, 'data String', {quote_literal(encoding)})"
        return self._execute(f"SELECT data FROM {source}", "RawBLOB")

    def _apply_settings(self, parameters: dict[str, str]) -> None:
        """Sends only the differences from the previous request, since each SET is a query."""
        for name in self._settings.keys() - parameters.keys():
            if not name.startswith("param_"):
                self._execute(f"SET {name} = DEFAULT")
            del self._settings[name]
        for name, value in parameters.items():
            if name not in NON_SETTING_PARAMETERS and self._settings.get(name) != value:
                self._execute(f"SET {name} = {quote_literal(value)}")
                self._settings[name] = value

    def execute_request(self, parameters: dict[str, str], body: bytes, encoding: str) -> bytes:
        """Raises RuntimeError with the engine's message if the query fails."""
        with self._lock:
            request = self._decompress(body, encoding) if encoding and body else body
            if "query" in parameters:
                request = parameters["query"].encode() + b"\n" + request
            statement, data = extract_insert_data(SYNCHRONOUS_DROP.sub(rb"\1", request))
            if data is not None:
                Path(DATA_FILE).write_bytes(data)
            self._execute(f"USE `{parameters.get('database', 'default')}`")
            self._apply_settings(parameters)
            return self._execute(statement, parameters.get("default_format", "TSV"))


class RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    engine: Engine

    def do_POST(self) -> None:
        parameters = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        body_size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(body_size)
        if len(body) < body_size:
            self.close_connection = True
            return
        try:
            encoding = self.headers.get("Content-Encoding", "")
            content = self.engine.execute_request(parameters, body, encoding)
            self.send_response(200)
        except RuntimeError as error:
            content = normalize_error(str(error)).encode()
            code = re.match(r"Code: (\d+)", str(error))
            self.send_response(500)
            self.send_header("X-ClickHouse-Exception-Code", code[1] if code else "1002")
        self.send_header("X-ClickHouse-Query-Id", parameters.get("query_id", str(uuid.uuid4())))
        self.send_header("X-ClickHouse-Server-Display-Name", "http_adapter")
        self.send_header("X-ClickHouse-Summary", "{}")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Disables the access log."""


def main() -> None:
    RequestHandler.engine = Engine()
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), RequestHandler)
    Path("http_port").write_text(f"{server.server_port}\n")
    server.serve_forever()


if __name__ == "__main__":
    main()
