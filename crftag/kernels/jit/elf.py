"""Load an object file on x86-64 Linux without LLVM, whose import would be a tenth of a short run.

Kernels are compiled for the large code model, so linking one is only a matter of writing whole addresses into it.
The structures are those of the System V ABI's chapter "Object Files".
"""

import ctypes
import mmap
import struct
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_HEADER = struct.Struct("<6s12xH20xQ12xH")  # The file's kind, its machine, and the section table's offset and length.
_SECTION = struct.Struct("<4xIQ8xQQIIQ8x")
_SYMBOL = struct.Struct("<I2xHQ8x")  # Its name's offset among the strings, its section, and its offset there.
_RELOCATION = struct.Struct("<QIIq")  # Its offset in a section, its kind, its symbol, and what to add to that.
_ADDRESS = struct.Struct("<Q")

_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_EM_X86_64 = 62
_SHT_SYMTAB = 2
_SHT_RELA = 4
_SHT_NOBITS = 8
_SHF_WRITE = 1
_SHN_UNDEF = 0
_R_X86_64_64 = 1
_MAP_FAILED = ctypes.c_void_p(-1).value


class _Unsupported(Exception):
    """The object needs more than this loader does."""


class _Section(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int  # Of a symbol table, the section with its strings.
    info: int  # Of relocations, the section that they change.
    alignment: int

    def content(self, code: bytes) -> bytes:
        return code[self.offset : self.offset + self.size]


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
    libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return libc


def _sections(code: bytes) -> list[_Section]:
    """The file's sections, which must all be fit to use where they lie in it."""
    kind, machine, table, count = _HEADER.unpack_from(code)
    if kind != _ELF64_LITTLE_ENDIAN or machine != _EM_X86_64:
        raise _Unsupported
    sections = list(map(_Section._make, _SECTION.iter_unpack(code[table : table + count * _SECTION.size])))
    for section in sections:
        if section.flags & _SHF_WRITE or section.kind == _SHT_NOBITS or section.offset % (section.alignment or 1):
            raise _Unsupported
    return sections


def _symbols(code: bytes, sections: list[_Section], base: int) -> Iterator[tuple[str, int]]:
    """Each symbol's name and address, with the file at `base`. Undefined ones are the C library's."""
    (table,) = (section for section in sections if section.kind == _SHT_SYMTAB)
    strings = sections[table.link].content(code)
    for start, section, offset in _SYMBOL.iter_unpack(table.content(code)):
        name = strings[start : strings.index(0, start)].decode()
        if section == _SHN_UNDEF and name:
            if not hasattr(_libc(), name):
                raise _Unsupported
            yield name, ctypes.c_void_p.from_buffer(getattr(_libc(), name)).value or 0
        elif section < len(sections):
            yield name, base + sections[section].offset + offset
        else:  # A number, or the source file's name.
            yield name, offset


def _relocated(code: bytes, sections: list[_Section], addresses: list[int]) -> bytes:
    image = bytearray(code)
    for section in sections:
        if section.kind == _SHT_RELA:
            for offset, kind, symbol, addend in _RELOCATION.iter_unpack(section.content(code)):
                if kind != _R_X86_64_64:
                    raise _Unsupported
                _ADDRESS.pack_into(image, sections[section.info].offset + offset, addresses[symbol] + addend)
    return bytes(image)


def load(code: bytes, symbol: str) -> int | None:
    """The address of a function of the object, or None if LLVM must load it."""
    try:
        sections = _sections(code)
        # Python's mmap objects are freed at exit, when another thread may still be in a kernel. This memory never is.
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        base = _libc().mmap(None, len(code), mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
        if base == _MAP_FAILED:
            return None
        symbols = list(_symbols(code, sections, base))
        ctypes.memmove(base, _relocated(code, sections, [address for _, address in symbols]), len(code))
    except _Unsupported:
        return None
    if _libc().mprotect(base, len(code), mmap.PROT_READ | mmap.PROT_EXEC) != 0:
        return None
    return dict(symbols)[symbol]
