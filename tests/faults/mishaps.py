"""Ways to harm a folder of our own."""

import os
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def moments_of(folder, album):
    """Yields copies of `folder`, as a SIGKILL before each change to the file system leaves it."""
    copies, is_copying = [], False

    def copying_first(change):
        def changed(*arguments, **options):
            nonlocal is_copying
            if not is_copying and folder.exists():
                is_copying = True
                copies.append(shutil.copytree(folder, album / str(len(copies))))
                is_copying = False
            return change(*arguments, **options)

        return changed

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "rmdir", "fsync"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        yield copies


@contextmanager
def room_for(size):
    """As on a full disk, writing past `size` bytes of a file fails, in C++ libraries too."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def flip_bit(path, share=0.5):
    content = bytearray(path.read_bytes())
    content[int(share * len(content))] ^= 1
    path.write_bytes(content)


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
