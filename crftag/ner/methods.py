"""The methods of `Tagger` that take raw text. Each loads what it needs only when it is called."""

import io
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, NoReturn

from crftag.base.errors import InputError, OptionError
from crftag.base.files import StrPath, check_stdout, file_name
from crftag.ner.names import THRESHOLD
from crftag.parallel.workers import Workers
from crftag.prediction.pipeline import Pipeline

if TYPE_CHECKING:
    from crftag.ner.finder import Entity, Finder
    from crftag.ner.redaction.files import Redacted
    from crftag.ner.rules.files import Rules

Names = str | Iterable[str] | None
Paths = StrPath | Iterable[StrPath]


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise OptionError(f"the text must be a string, not {type(text).__name__}")


def _listed(paths: Paths) -> list[str]:
    several = isinstance(paths, Iterable) and not isinstance(paths, (str, bytes, os.PathLike))
    return list(map(file_name, paths if several else [paths]))  # type: ignore[arg-type]


def _raise(error: InputError) -> NoReturn:
    raise error


def _find_files(paths: list[str], glob: Names, text_field: Names) -> list[str]:
    from crftag.formats.folders import find_files
    from crftag.ner.documents import globs_for

    globs = [glob] if isinstance(glob, str) else list(glob or [])
    return find_files(paths, globs_for(paths, globs, are_records=bool(text_field)), _raise).files


def _read_rules(rules: "Rules | StrPath | None") -> "Rules | None":
    if rules is None:
        return None
    from crftag.ner.rules.files import Rules

    return rules if isinstance(rules, Rules) else Rules(rules)


class RawTextMethods:
    """All of these need a model whose features need only the token."""

    _pipeline: Pipeline

    def entities(
        self,
        text: str,
        split: str = "auto",
        min_confidence: float = 0.0,
        types: Names = None,
        rules: "Rules | StrPath | None" = None,
    ) -> list["Entity"]:
        """The entities in raw text, in order. The model's features must need only the token.

        Args:
            text: Any text.
            split: `"auto"` for running text, `"lines"` for one sentence a line, `"tokens"` for lines of tokens with
                spaces between them, or `"characters"` for lines to label by character.
            min_confidence: From 0 to 1. Less probable entities are left out.
            types: Those to keep, as `["PER", "ORG"]` or `"PER,ORG"`. Default: all.
            rules: A file of phrases and patterns that fix entities, or `Rules`, which reads one only once.
        """
        _check_text(text)
        return self._finder_with(rules, split).find(text, split, min_confidence, types)

    def entities_batch(
        self,
        texts: Iterable[str],
        split: str = "auto",
        min_confidence: float = 0.0,
        types: Names = None,
        rules: "Rules | StrPath | None" = None,
        threads: int | None = None,
    ) -> list[list["Entity"]]:
        """`entities` for each of many texts, and much faster for short ones. No result depends on the others.

        Args:
            texts: The texts.
            split, min_confidence, types, rules: As for `entities`.
            threads: How many to use. Default: every usable core.
        """
        from crftag.ner.batches import batches_of, entities_of
        from crftag.ner.finder import Search

        if isinstance(texts, str) or not isinstance(texts, Iterable):
            raise OptionError(f"the texts must be a list of strings, not {type(texts).__name__}")
        listed = list(texts)
        for text in listed:
            _check_text(text)
        search = Search(self._finder_with(rules, split), split, min_confidence, types)
        with Workers(threads) as workers:
            return list(chain.from_iterable(workers.stream(partial(entities_of, search), batches_of(listed))))

    def write_entities(
        self,
        paths: Paths,
        file: BinaryIO,
        *,
        output: str | None = None,
        text_field: Names = None,
        id_field: str | None = None,
        least_sure: int | None = None,
        split: str = "auto",
        min_confidence: float = 0.0,
        types: Names = None,
        rules: "Rules | StrPath | None" = None,
        glob: Names = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> None:
        """Write what `crftag ner` prints. The first file that cannot be read raises an error.

        Args:
            paths: A file or a folder, or several.
            file: Where to write. It must be open for bytes, as by `open(path, "wb")`.
            output: `"jsonl"`, `"csv"`, `"index"`, `"text"`, `"conll"`, `"html"`, `"spans"` or `"label-studio"`.
                Default: `"jsonl"`, or `"spans"` with `least_sure`.
            text_field: The field of each JSON Lines, CSV or TSV record that holds its text, or several.
            id_field: The field that identifies a record.
            least_sure: Write only so many texts: those that are most worth correcting.
            split, min_confidence, types, rules: As for `entities`.
            glob: The files to read in a folder.
            encoding: That of the input. The output is UTF-8.
            threads: How many to use. Default: every usable core.
        """
        from crftag.ner.documents import field_names
        from crftag.ner.files import print_entities
        from crftag.ner.style import EntityStyle, default_output

        if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
            raise OptionError("`file` must be open for writing bytes, as by open(path, 'wb')")
        files = _find_files(_listed(paths), glob, text_field)
        with suppress(AttributeError, io.UnsupportedOperation):  # A file in memory has no descriptor.
            check_stdout(files, file.fileno())
        style = EntityStyle(
            output or default_output(least_sure),
            split,
            min_confidence,
            headings=len(files) > 1,
            types=types,
            rules=_read_rules(rules),
            text_fields=field_names(text_field),
            id_field=id_field,
            least_sure=least_sure,
        )
        with Workers(threads) as workers:
            for printed in print_entities(self._pipeline.model, style, files, encoding, _raise, workers):
                file.write(printed.output)

    def redact(
        self,
        text: str,
        *,
        types: Names = None,
        mask: str | None = None,
        numbered: bool = False,
        threshold: float = THRESHOLD,
        split: str = "auto",
        rules: "Rules | StrPath | None" = None,
    ) -> str:
        """The text with its entities replaced, as by `[PER]`. It misses some: this is an aid, not a guarantee.

        Args:
            text: One document. A name that is found anywhere in it is hidden throughout.
            types: Those to hide, as `["PER", "ORG"]` or `"PER,ORG"`. Default: all.
            mask: A character to put in place of each hidden one.
            numbered: Give each name a number, as `[PER-1]`.
            threshold: Hide each token that is at least this likely to be in an entity of those types.
            split, rules: As for `entities`.
        """
        from crftag.ner.redaction.files import Redactor

        _check_text(text)
        return Redactor(self._finder_with(rules, split), split, types, threshold, mask, numbered).text(text)

    def redact_files(
        self,
        paths: Paths,
        output_folder: StrPath,
        *,
        text_field: Names = None,
        types: Names = None,
        mask: str | None = None,
        numbered: bool = False,
        threshold: float = THRESHOLD,
        split: str = "auto",
        rules: "Rules | StrPath | None" = None,
        glob: Names = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Redacted":
        """Write a redacted copy of each file, as `crftag redact` does. The first that cannot be read raises an error.

        Args:
            paths: A file or a folder, or several.
            output_folder: Where the copies go. No file there is replaced.
            types, mask, numbered, threshold, split, rules: As for `redact`.
            text_field, glob, encoding, threads: As for `write_entities`. Each copy keeps the encoding.

        Returns:
            `replaced`, the count for each type, and `left_alone`, the fields of records that were not searched.
        """
        from crftag.ner.documents import field_names
        from crftag.ner.redaction.files import Redactor, copies_in, write_copies

        redactor = Redactor(self._finder_with(rules, split), split, types, threshold, mask, numbered)
        fields = field_names(text_field)
        arguments = _listed(paths)
        copies = copies_in(file_name(output_folder), arguments, _find_files(arguments, glob, text_field))
        with Workers(threads) as workers:
            write_copies(copies, lambda path: redactor.file(path, fields, encoding, workers), _raise)
        return redactor.summary

    @cached_property
    def _finder(self) -> "Finder":
        from crftag.ner.finder import Finder

        return Finder(self._pipeline)

    def _finder_with(self, rules: "Rules | StrPath | None", split: str) -> "Finder":
        return self._finder.with_rules(_read_rules(rules), split)
