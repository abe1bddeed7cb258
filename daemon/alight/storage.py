"""Writing files: whole or not at all, and never over one of the user's."""

import contextlib
import hashlib
import itertools
import os
import secrets
import stat
import urllib.parse
from collections.abc import Iterable, Iterator
from pathlib import Path

from .errors import UserError

LEDGER = ".alight-outputs"
LEDGER_HEADER = b"# The files that alight made in this folder, and so may replace. Format 1: SHA-256, name.\n"
BLOCK_BYTES = 1 << 20
DRAFT_NAME_BYTES = 8


def store(path: Path, content: bytes) -> None:
    """For alight's own folders. A power cut leaves all of the file or none."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise UserError(f"{path}: {error.strerror}") from error


class Outputs:
    """A folder of the user's, for the files that one run of a command makes.

    A file is alight's only while its exact name and its bytes match a line of the folder's ledger. Whether a name is
    free is the filesystem's to say, since it may ignore case. Each file is written as a draft and then renamed, so
    nothing is ever written through a link.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._inputs: set[tuple[int, int]] = set()
        self._written: set[str] = set()
        with _blaming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with _blaming(folder / LEDGER):
            self._digests = _read_ledger(folder / LEDGER)

    def protect(self, inputs: Iterable[Path]) -> None:
        """Keep the files that this run reads, even those that alight made."""
        for path in inputs:
            with contextlib.suppress(OSError):  # whoever reads it reports that
                self._inputs.add(_identity(path))

    def made(self, path: Path) -> bool:
        """Whether this is a file that alight wrote in this folder, and that nobody has changed since."""
        try:
            return (
                path.name in self._digests
                and path.parent.samefile(self.folder)
                and _is_plain_file(path)
                and _digest(path) in self._digests[path.name]
            )
        except OSError:
            return False

    def free_name(self, stem: str, suffix: str) -> str:
        """The first that can be written of STEM.SUFFIX, STEM-2.SUFFIX, STEM-3.SUFFIX and so on."""
        numbered = (f"{stem}-{number}{suffix}" for number in itertools.count(2))
        return next(name for name in itertools.chain([stem + suffix], numbered) if self._can_write(name))

    def require(self, *names: str) -> None:
        """Refuse names that cannot be written, so that a command can stop before its long work."""
        for name in names:
            if not self._can_write(name):
                raise UserError(
                    f"will not overwrite {self.folder / name}, which alight did not make or which has changed since: "
                    "move it, or choose another place"
                )

    def write(self, name: str, content: bytes) -> None:
        with self.draft(name) as draft:
            with _blaming(self.folder / name):
                draft.write_bytes(content)
            self.keep(draft, name)

    def write_text(self, name: str, parts: Iterable[str], encoding: str = "utf-8") -> None:
        with self.draft(name) as draft:
            with _blaming(self.folder / name), draft.open("w", encoding=encoding, errors="replace", newline="") as file:
                file.writelines(parts)
            self.keep(draft, name)

    @contextlib.contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """A new hidden file, which is deleted unless it is kept. It has the name's suffix, which FFmpeg goes by."""
        draft = self.folder / f".alight-{secrets.token_hex(DRAFT_NAME_BYTES)}{Path(name).suffix}"
        with _blaming(self.folder / name):
            draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def keep(self, draft: Path, name: str) -> None:
        """Give a finished draft its name."""
        path = self.folder / name
        with _blaming(path):
            self._record(name, _digest(draft))
            try:
                path.touch(exist_ok=False)  # claims a free name in one step, even where there are no hard links
            except FileExistsError:
                self.require(name)
            draft.replace(path)
        self._written.add(name)

    def _can_write(self, name: str) -> bool:
        path = self.folder / name
        if name.casefold() == LEDGER or name in self._written:
            return False
        if not os.path.lexists(path):
            return True
        return self.made(path) and _identity(path) not in self._inputs

    def _record(self, name: str, digest: str) -> None:
        """Lines are only ever added, so that runs which share a folder lose none of each other's."""
        if digest in self._digests.get(name, ()):
            return
        quoted = urllib.parse.quote_from_bytes(os.fsencode(name))
        with (self.folder / LEDGER).open("ab") as ledger:
            if ledger.tell() == 0:
                ledger.write(LEDGER_HEADER)
            ledger.write(f"{digest} {quoted}\n".encode())
        self._digests.setdefault(name, set()).add(digest)


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error


def _read_ledger(path: Path) -> dict[str, set[str]]:
    """For each name, the digest of everything that alight has written under it."""
    digests: dict[str, set[str]] = {}
    if not os.path.lexists(path):
        return digests
    foreign = UserError(f"will not overwrite {path}, which alight did not make: move it, or choose another place")
    if not _is_plain_file(path):
        raise foreign
    with path.open("rb") as ledger:
        header = ledger.read(len(LEDGER_HEADER))
        if header not in (LEDGER_HEADER, b""):  # a full disk leaves it empty
            raise foreign
        for line in ledger:
            digest, _, quoted = line.strip().partition(b" ")
            name = os.fsdecode(urllib.parse.unquote_to_bytes(quoted))
            digests.setdefault(name, set()).add(digest.decode(errors="replace"))
    return digests


def _is_plain_file(path: Path) -> bool:
    return stat.S_ISREG(path.lstat().st_mode)


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of one file."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
