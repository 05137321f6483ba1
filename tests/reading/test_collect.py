"""A corpus keeps its documents."""

import pytest

from tests.readers import read_corpus

WORD = "1\ta\t_\tX\t_\t_\t0\t_\t_\t_\n\n"


def documents(data, format):
    return read_corpus(data, format=format)[0].documents.tolist()


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("conll", "-DOCSTART- O\n\na X\n\na X\n-DOCSTART-\n\n-DOCSTART- O\n\na X\n\n-DOCSTART- O\n"),
        ("conll", "a X\n\n# a remark here\na X\n\n# newdoc id = 2\na X\n"),
        ("conllu", f"# newdoc\n{WORD}{WORD}# newdoc id = 2\n{WORD}"),
    ],
)
def test_breaks_and_files_start_documents(write, format, text):
    assert documents([write(text), write(text, "other")], format) == [0, 0, 1, 2, 2, 3]


def test_a_break_at_the_end_of_a_block(write):
    assert documents(write("a X\n\n-DOCSTART- O\n\n" * 30_000), "conll") == list(range(30_000))


def test_each_list_is_a_document():
    assert documents(([["a"], ["b"], [], ["c"]], [["X"], ["X"], [], ["X"]]), None) == [0, 1, 2]
