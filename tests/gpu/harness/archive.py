"""Packs a run's results into one file that is small enough to send around."""

import lzma
import tarfile
from concurrent.futures import ThreadPoolExecutor

LIMIT_BYTES = 15 << 20
LARGE_BYTES = 256 << 10
PRESET = 1


def packed_size(path):
    return len(lzma.compress(path.read_bytes(), preset=PRESET))


def pack(folder, archive):
    """Writes `folder` to the .tar.xz `archive`, but for the largest files that do not fit."""
    large = [
        path for path in folder.rglob("*") if path.is_file() and path.stat().st_size > LARGE_BYTES
    ]
    with ThreadPoolExecutor() as pool:
        sizes = sorted(zip(pool.map(packed_size, large), large, strict=True))
    # Small files pack to far less than this share.
    room = LIMIT_BYTES * 4 // 5
    for size, path in sizes:
        room -= size
        if room < 0:
            print(f"left out of {archive.name}: {path.relative_to(folder)}")
            path.unlink()
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:xz", preset=PRESET) as output:
        output.add(folder, archive.name.removesuffix(".tar.xz"))
    print(f"results: {archive} ({archive.stat().st_size / 2**20:.1f} MiB)")
