"""The Java properties files that SimpleTagger's `--config` reads."""

import re
from pathlib import Path

_CONTINUED = re.compile(r"(?<!\\)((?:\\\\)*+)\\\n[ \t\f]*")
_COMMENT = re.compile(r"^[ \t\f]*+[#!].*", re.MULTILINE)
_ENTRY = re.compile(r"^[ \t\f]*+((?:\\.|[^\\=:\s])++)[ \t\f]*+[=:]?(.*)", re.MULTILINE)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else _CONTROLS.get(m[1], m[1]), text)
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le")


def read_properties(path: str) -> dict[str, str]:
    """Each key, with the first word of its value. Raises OSError or ValueError if the file cannot be read."""
    if path.endswith(".xml"):
        from xml.etree import ElementTree

        try:
            entries = [(entry.get("key", ""), entry.text or "") for entry in ElementTree.parse(path).iter("entry")]
        except (ElementTree.ParseError, LookupError) as error:
            raise ValueError(error) from None
    else:
        text = _CONTINUED.sub(r"\1", _COMMENT.sub("", Path(path).read_text("utf-8-sig")))
        entries = [(_unescaped(key), _unescaped(value)) for key, value in _ENTRY.findall(text)]
    return {key: value.split()[0] for key, value in entries if value.split()}
