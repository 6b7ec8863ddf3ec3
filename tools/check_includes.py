"""Checks that includes run one way: each layer of src/ may include only the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From the lowest to the highest.
LAYERS = [
    "base",
    "types",
    "config",
    "format/compression",
    "format/arrow",
    "format/native",
    "format/text",
    "format/expression",
    "client",
    "metadata",
    "runtime",
    "write/encode",
    "write/batch",
    "write/dead_letter",
    "write/insert",
    "write/bad_rows",
    "write/commit",
    "write/overwrite",
    "write/writer",
    "infer",
    "read/export",
    "read/query",
    "read/source",
    "api",
]
PUBLIC_API_USERS = ["cli", "jni"]


def find_layer_index(path: str) -> int | None:
    """Returns the index in LAYERS of a path relative to src/, or None if it is in no layer."""
    if ".." in path:
        return None
    return next((i for i, layer in enumerate(LAYERS) if re.match(f"{layer}[/.]", path)), None)


def list_includes(source: Path) -> list[str]:
    text = source.read_text(encoding="utf-8")
    return [name for name in re.findall(r'#\s*include "(.+)"', text) if name != "chsink.h"]


def check_engine() -> Iterator[str]:
    for source in sorted(ROOT.glob("src/**/*.[ch]")):
        path = source.relative_to(ROOT / "src").as_posix()
        source_index = find_layer_index(path)
        if source_index is None:
            yield f"src/{path} is in no layer; add its directory to LAYERS"
            continue
        for name in list_includes(source):
            included_index = find_layer_index(name)
            if included_index is None or included_index > source_index:
                yield f"src/{path} includes {name}; expected {LAYERS[source_index]} or below"


def check_public_api_users() -> Iterator[str]:
    for directory in PUBLIC_API_USERS:
        for source in sorted(ROOT.glob(f"{directory}/**/*.[ch]")):
            for name in list_includes(source):
                if ".." in name or not (ROOT / directory / name).exists():
                    path = source.relative_to(ROOT)
                    yield f"{path} includes {name}; {directory}/ may use only chsink.h"


if __name__ == "__main__":
    sys.exit("\n".join([*check_engine(), *check_public_api_users()]) or 0)
