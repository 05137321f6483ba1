"""The Java properties files that SimpleTagger's `--config` reads."""

import re
from pathlib import Path

_CONTINUED = re.compile(r"(?<!\\)((?:\\\\)*+)\\\n[ \t\f]*")  # A line that ends in an odd number of backslashes.
_COMMENT = re.compile(r"^[ \t\f]*+[#!].*", re.MULTILINE)
_ENTRY = re.compile(r"^[ \t\f]*+((?:\\.|[^\\=:\s])++)[ \t\f]*+[=:]?(.*)", re.MULTILINE)  # A key and its value.
_ESCAPE = re.compile(r"\\(?:u(?P<code>[0-9a-fA-F]{4})|(?P<letter>.))")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def _escaped_character(escape: re.Match[str]) -> str:
    if escape["code"]:
        return chr(int(escape["code"], 16))
    return _CONTROLS.get(escape["letter"], escape["letter"])


def _unescaped(text: str) -> str:
    halves = _ESCAPE.sub(_escaped_character, text)
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le")  # This joins each pair of surrogates.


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
