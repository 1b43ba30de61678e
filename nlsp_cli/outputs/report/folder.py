"""Writing a report into a folder that may also hold the user's own files.

A manifest records the checksum of each file that nlsp wrote. Only a file that still has that
checksum is ever replaced or removed. Everything else is the user's, and is not touched.
"""

import hashlib
import shutil
from itertools import count, filterfalse
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from nlsp_cli.outputs import folders

MANIFEST = ".nlsp-report.json"
SUBFOLDERS = ("figures", "tables", "configs")

Manifest = dict[str, list[str]]  # each file's name, and the checksums that mark it as nlsp's


class ReportFolder:
    """Collects a report's files under names that are free, and then writes them.

    `folder` is None for a report that will get a new folder, where every name is free.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.files: dict[str, bytes] = {}
        self.warnings: list[str] = []
        self._added: set[str] = set()  # in lower case, as Windows and macOS compare names
        self._earlier: Manifest = {}
        if folder is not None:
            for name in (".", *SUBFOLDERS):
                folders.check_writable(folder / name, "The report")
            self._earlier = _read_manifest(folder / MANIFEST)

    def add(self, wanted: str, content: bytes) -> str:
        """Take a file, and return its name: `wanted`, with a number if that name is taken."""
        path = PurePosixPath(wanted)
        names = (str(path.with_stem(f"{path.stem}-{n}")) if n > 1 else wanted for n in count(1))
        unused = (name for name in names if name.lower() not in self._added)
        name = next(name for name in unused if not self._is_users(name))
        if self._is_users(wanted):
            self.warnings.append(
                f"{wanted} is your own or has been edited, so it is kept. The report's is {name}."
            )
        self.files[name] = content
        self._added.add(name.lower())
        return name

    def with_manifest(self) -> dict[str, bytes]:
        manifest = {name: [hashlib.sha256(data).hexdigest()] for name, data in self.files.items()}
        return {MANIFEST: folders.to_json(manifest).encode()} | self.files

    def write(self) -> None:
        """Remove the earlier report's files, and put each new one in its place."""
        assert self.folder is not None
        # Every byte is on disk before the first file changes, so a full disk changes nothing.
        with folders.staged(self.folder, self.with_manifest()) as staging:
            for name in filterfalse(self._is_users, self._earlier):
                (self.folder / name).unlink(missing_ok=True)
            (staging / MANIFEST).replace(self.folder / MANIFEST)
            for name in filterfalse(self._is_users, self.files):  # one may have been saved since
                (self.folder / name).parent.mkdir(exist_ok=True)
                shutil.move(staging / name, self.folder / name)

    def _is_users(self, name: str) -> bool:
        """Whether something has this name, other than a file exactly as nlsp wrote it."""
        if self.folder is None:
            return False
        path = self.folder / name
        if path.is_symlink():
            return True
        if not path.exists():
            return False
        known = self._earlier.get(name)
        return not (known and path.is_file() and folders.checksum(path) in known)


def _read_manifest(path: Path) -> Manifest:
    """The files that are nlsp's. A manifest that is damaged, or has no checksums, names none."""
    try:
        listed = TypeAdapter(Manifest).validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}
    # A name must lie where reports write, and so not outside the folder.
    inside = (name for name in listed if Path(name).parent.as_posix() in (".", *SUBFOLDERS))
    return {name: listed[name] for name in inside}
