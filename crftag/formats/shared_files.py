"""Files that a cluster's workers read for themselves."""

import os
from typing import NamedTuple

from crftag.base.errors import ClusterError
from crftag.formats.source import STDIN, is_gzip


class SharedFile(NamedTuple):
    """A file that the workers should see at the same path as the client."""

    name: str
    path: str
    size: int

    def located(self) -> str:
        if not (os.path.isfile(self.path) and os.path.getsize(self.path) == self.size):
            raise ClusterError("a worker does not see this file; share its folder, or pipe it to stdin", self.name)
        return self.path


def shared_file(name: str) -> SharedFile | None:
    """The file, unless it is one that only the client can read from start to end: a pipe or a gzip file."""
    path = os.path.realpath(name)
    if name == STDIN or is_gzip(name) or not os.path.isfile(path):
        return None
    return SharedFile(name, path, os.path.getsize(path))
