"""Writing a report into a folder that may also hold the user's own files.

A manifest records the checksum of each file that nlsp wrote. Only a file that still has that
checksum is ever replaced or removed. Everything else is the user's, and is not touched.
"""

import hashlib
import time
import uuid
from contextlib import ExitStack
from itertools import count
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders

MANIFEST = ".nlsp-report.json"
SUBFOLDERS = ("figures", "tables", "configs")
WRITING_SECONDS = 60  # a report's files are all written in less than this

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
        self._guessed = False  # whether those files are nlsp's only by their times
        if folder is not None:
            _check_folders(folder)
            self._earlier, self._guessed = _read_manifest(folder)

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
        return self.files | {MANIFEST: folders.to_json(self._manifest()).encode()}

    def write(self) -> None:
        """Put each file in its place, and remove those of the earlier report that are left."""
        assert self.folder is not None
        _remove_abandoned_drafts(self.folder)
        written = self._manifest()
        # While the files change over, either version counts as nlsp's, in case it is interrupted.
        either = {
            name: self._earlier.get(name, []) + written.get(name, [])
            for name in self._earlier | written
        }
        with ExitStack() as cleanup:
            # Every byte is on disk before the first file changes, so a full disk changes nothing.
            drafts = {
                name: _draft(self.folder / name, content, cleanup)
                for name, content in self.files.items()
            }
            if self._guessed and self._earlier:
                self._keep_copies(self.folder)
            folders.replace_file(self.folder / MANIFEST, folders.to_json(either).encode())
            for name in self._earlier.keys() - written.keys():
                if not self._is_users(name):
                    (self.folder / name).unlink(missing_ok=True)
            for name, draft in drafts.items():
                if self._is_users(name):
                    self.warnings.append(
                        f"{name} was saved while the report was built, and is kept."
                    )
                else:
                    draft.replace(self.folder / name)
        folders.replace_file(self.folder / MANIFEST, folders.to_json(written).encode())

    def _keep_copies(self, folder: Path) -> None:
        """Copying a folder resets its times, and an edit made before that cannot be seen."""
        earlier = {name: (folder / name).read_bytes() for name in self._earlier}
        kept = folders.publish(earlier, None, folders.timestamped(folder, "earlier"))
        self.warnings.append(
            "The earlier report has no checksums, so an edit to it could go unseen. Its files are "
            f"kept in {kept.name}, which you can delete."
        )

    def _manifest(self) -> Manifest:
        return {name: [hashlib.sha256(content).hexdigest()] for name, content in self.files.items()}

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


def _check_folders(folder: Path) -> None:
    for path in (folder, *(folder / name for name in SUBFOLDERS)):
        if (path.exists() or path.is_symlink()) and not path.is_dir():
            raise InputError(
                f"The report needs {path} as a folder, but it is a file. Name another."
            )
        folders.check_writable(path, "The report")


def _draft(path: Path, content: bytes, cleanup: ExitStack) -> Path:
    """A hidden file beside `path`, which is removed at cleanup unless it has been renamed."""
    draft = path.with_name(f"{folders.UNFINISHED}{uuid.uuid4().hex[:12]}")
    draft.parent.mkdir(parents=True, exist_ok=True)
    cleanup.callback(draft.unlink, missing_ok=True)
    draft.write_bytes(content)
    return draft


def _remove_abandoned_drafts(folder: Path) -> None:
    """A build that is killed cannot clean up. Recent drafts may belong to one still running."""
    for subfolder in (".", *SUBFOLDERS):
        for draft in (folder / subfolder).glob(folders.UNFINISHED + "[0-9a-f]" * 12):
            if draft.is_file() and time.time() - draft.stat().st_mtime > WRITING_SECONDS:
                draft.unlink(missing_ok=True)


def _read_manifest(folder: Path) -> tuple[Manifest, bool]:
    """The files that are nlsp's, and whether that had to be judged from their times."""
    path = folder / MANIFEST
    if not path.exists():
        return {}, False
    try:
        listed: Manifest | list[str] = TypeAdapter(Manifest | list[str]).validate_json(
            path.read_bytes()
        )
    except ValidationError:
        raise InputError(
            f"{path} is damaged, so nlsp cannot tell which files there are its own. Name another "
            "folder, or delete that file and the old report's files, and try again."
        ) from None
    names = [name for name in listed if _is_report_file(name)]
    if isinstance(listed, dict):
        return {name: listed[name] for name in names}, False
    # Version 0.1 listed names alone, and wrote the list last. A file from any other time than
    # just before it has been edited or replaced.
    finished = path.stat().st_mtime
    return {
        name: [folders.checksum(folder / name)]
        for name in names
        if (folder / name).is_file()
        and 0 <= finished - (folder / name).stat().st_mtime < WRITING_SECONDS
    }, True


def _is_report_file(name: str) -> bool:
    """Whether a name lies where reports write, and so not outside the folder."""
    return Path(name).parent.as_posix() in (".", *SUBFOLDERS)
