"""Copies a driver's core file, blanking what is not our own kernel's: the driver's own images, and
global memory other than constant bank 0 and the word that the first argument points to.

    trim.py IN.core OUT.core && tar -cJf cores.tar.xz *.core
"""

import struct
import sys
from collections import namedtuple
from pathlib import Path

MANAGED, GLOBAL, IMAGE, RELOCATED_IMAGE, GRIDS, MODULES, ARGUMENTS, BANKS = (
    0x80000000 + kind for kind in (1, 2, 6, 7, 12, 16, 18, 21)
)
GRID_MODULE_OFFSET = 32
Section = namedtuple("Section", "name kind flags address offset size link info align entry_size")

original = Path(sys.argv[1]).read_bytes()
trimmed = bytearray(original)
headers = struct.unpack_from("<Q", original, 40)[0]
sections = [Section(*fields) for fields in struct.iter_unpack("<IIQQQQIIQQ", original[headers:])]


def word(section, offset=0):
    return struct.unpack_from("<Q", original, section.offset + offset)[0]


first = {section.kind: section for section in reversed(sections)}
kept = [(word(first[BANKS]), word(first[BANKS], 8) & 0xFFFFFFFF), (word(first[ARGUMENTS]), 4)]
for section in sections:
    own = section.kind == RELOCATED_IMAGE and (
        word(first[MODULES], 8 * section.info) == word(first[GRIDS], GRID_MODULE_OFFSET)
    )
    if own or section.kind not in (MANAGED, GLOBAL, IMAGE, RELOCATED_IMAGE):
        continue
    trimmed[section.offset : section.offset + section.size] = bytes(section.size)
    for address, size in kept:
        if 0 <= address - section.address < section.size:
            start = section.offset + address - section.address
            trimmed[start : start + size] = original[start : start + size]
Path(sys.argv[2]).write_bytes(trimmed)
