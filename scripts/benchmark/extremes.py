"""Jobs just within and past each limit, under a cap on memory and time."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from headline import model_of
from measure import run
from setting import CRFTAG, Setting, table

CAPPED = ("sh", "-c", 'ulimit -v 4194304; timeout 60 "$@"; echo "status $?" >&2', "sh", *CRFTAG)


def _zipped(setting: Setting, name: str, piece: bytes, mib: int) -> Path:
    path = setting.folder / f"{name}.gz"
    path.write_bytes(gzip.compress(piece * (2**20 // len(piece))) * mib)
    return path


def _rows(setting: Setting) -> Iterator[tuple[str, ...]]:
    tag, train = ("tag", "-m", model_of(setting, "chunk")), ("train", "-m", setting.folder / "scratch.crf")
    sentence = setting.written("chunk.one", setting.sequences("chunk", "test")[:1])

    def labels(count: int) -> Path:
        return setting.written(
            f"labels-{count}", (f"w{k} L{k % count}\n" + "\n" * (k % 50 == 49) for k in range(2 * count))
        )

    for job, *arguments in [
        ("A line of 63 MiB, gzipped", *tag, _zipped(setting, "line", b"feature ", 63)),
        ("A line of 8 GiB, gzipped", *tag, _zipped(setting, "endless-line", b"feature ", 8192)),
        ("A sequence of 8 million tokens, gzipped", *tag, _zipped(setting, "sequence", b"the pos[0]=DT a\n", 128)),
        ("A sequence of 8 GiB, gzipped", *tag, _zipped(setting, "endless-sequence", b"the pos[0]=DT a\n", 8192)),
        ("2,000 labels, 1 iteration", *train, "--iterations", 1, labels(2000)),
        ("2,001 labels", *train, labels(2001)),
        ("`--orders 2` with 160 labels, 1 iteration", *train, "--orders", 2, "--iterations", 1, labels(160)),
        ("`--orders 4` on `chunk`", *train, "--orders", 4, setting.data("chunk")),
        ("`--orders 1 --weights dense` on `chunk`", *train, "--orders", 1, "--weights", "dense", setting.data("chunk")),
        ("`--n-best 10000` on a sentence", *tag, "--n-best", 10_000, sentence),
        ("`--n-best 10001`", *tag, "--n-best", 10_001, sentence),
    ]:
        timed = run(*CAPPED, *arguments, output=setting.folder / "out")
        *messages, status = timed.stderr.splitlines()
        refused = status == "status 1" and messages[-1].startswith("crftag: error")
        yield (
            job,
            "Done" if status == "status 0" else "Refused" if refused else status,
            f"{timed.seconds:.1f}",
            f"{timed.mib:.0f}",
        )


def limits(setting: Setting, _: dict[str, float]) -> None:
    table("Limits, with 4 GiB of address space", ["Job", "Result", "Seconds", "Peak MiB"], _rows(setting))
