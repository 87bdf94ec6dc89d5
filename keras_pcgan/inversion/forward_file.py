"""A forward model that `--forward FILE.py:NAME` names."""

import runpy
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from keras_pcgan.errors import InputError


@dataclass(frozen=True)
class ForwardFile:
    """Each process runs the file for itself, so what the file defines need not be picklable."""

    path: Path
    name: str

    @classmethod
    def of(cls, text: str) -> ForwardFile:
        file, _, name = text.rpartition(":")
        if not (file and name.isidentifier()):
            raise InputError(f"--forward takes FILE.py:NAME, of a function, but got {text!r}.")
        if not (path := Path(file).expanduser()).is_file():
            raise InputError(f"--forward: There is no file {file}.")
        return cls(path.resolve(), name)

    def __call__(self, realisations: Any) -> Any:
        return self.function()(realisations)

    def function(self) -> Any:
        names = _defined_by(self.path, self.path.stat().st_mtime_ns)
        if not callable(names.get(self.name)):
            raise InputError(f"--forward: {self.path} has no function called {self.name}.")
        return names[self.name]


@cache
def _defined_by(path: Path, version: int) -> dict[str, Any]:
    if str(path.parent) not in sys.path:  # Like a script, it may import the files beside it.
        sys.path.append(str(path.parent))
    try:
        return runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"--forward: running {path} failed with {error!r}.") from error
