"""Where the benchmark's corpora, peers and files are, and the pieces that its tables share."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import workloads
from measure import Run, run

CRFTAG = (sys.executable, "-m", "crftag")


@dataclass
class Setting:
    folder: Path
    corpora_folder: Path | None
    mallet_folder: Path | None
    spacy_python: Path | None
    full_mallet: bool
    repeat: int

    def _conda(self, package: str, *flags: str) -> Path:
        prefix = self.folder / package
        if not prefix.exists():
            tool = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
            if tool is None:
                raise SystemExit(
                    f"{package} comes from conda-forge: install micromamba, or see --help to name a folder"
                )
            run(tool, "create", "-y", "-p", prefix, "-c", "conda-forge", *flags, package)
        return prefix

    @property
    def corpora(self) -> Path:
        return self.corpora_folder or next(self._conda("nltk_data", "--no-deps").rglob("conll2000")).parent

    @property
    def mallet(self) -> Path:
        return self.mallet_folder or self._conda("mallet", "--no-deps")

    @property
    def spacy(self) -> Path:
        return self.spacy_python or self._conda("spacy-model-en_core_web_sm") / "bin" / "python"

    def data(self, name: str, kind: str = "train") -> Path:
        """A workload's train, test or gold file."""
        if not (self.folder / f"{name}.test").exists():
            workloads.build(self.corpora, self.folder, name)
        return self.folder / f"{name}.{kind}"

    def written(self, name: str, pieces: Iterable[str]) -> Path:
        """A file of these pieces, written unless it is there already."""
        path = self.folder / name
        if not path.exists():
            with open(path.with_suffix(".part"), "w", encoding="utf-8") as file:
                file.writelines(pieces)
            path.with_suffix(".part").rename(path)
        return path

    def sequences(self, name: str, kind: str = "train") -> list[str]:
        return [text + "\n\n" for text in self.data(name, kind).read_text("utf-8").split("\n\n")[:-1]]

    def copies(self, name: str, count: int) -> Path:
        return self.written(f"{name}.x{count}", (self.data(name).read_text("utf-8") for _ in range(count)))

    def crftag(self, *arguments: object, folder: Path | None = None, repeat: int | None = None) -> Run:
        """Time a command with a warm kernel cache. Its output goes to the file `out`."""
        settings = {"output": self.folder / "out", "folder": folder}
        timed = run(*CRFTAG, *arguments, **settings, repeat=repeat or self.repeat)
        return timed if "compiling" not in timed.stderr else run(*CRFTAG, *arguments, **settings)


def table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def versus(ours: float, theirs: float) -> str:
    """Our seconds, the peer's, and the ratio."""
    ratio, digits = theirs / ours, (theirs < 10) + (theirs < 100)
    return f"{ours:.2f} s / {theirs:.{digits}f} s = **{ratio:.{int(ratio < 100)}f}x**"
