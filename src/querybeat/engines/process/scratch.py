"""The folder that a process command works in, and what is fetched into it."""

import stat
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

from querybeat.engines.protocol import StatementFailed
from querybeat.storage import Storage

_UNPACKED_BYTES = 10 * 1024**3


def file_name(location: str) -> str:
    name = PurePosixPath(location).name
    if name in ("", ".."):
        raise StatementFailed(f"'{location}' does not name a file.")
    return name


class Scratch:
    """`work` is the command's own. Its program lies beside that, where no name can clash."""

    def __init__(self, root: Path, scripts: Storage) -> None:
        self.root = root
        self.work = root / "work"
        self.programs = root / "programs"
        self._scripts = scripts
        self.work.mkdir()
        self.programs.mkdir()

    def save_program(self, name: str, text: str) -> str:
        path = self.programs / name
        path.write_text(text, encoding="utf-8")
        return str(path)

    def fetch_program(self, location: str) -> str:
        path = self.programs / file_name(location)
        self._scripts.download(location, path)
        return str(path)

    def add_file(self, location: str) -> None:
        path = self._new_path(location)
        self._scripts.download(location, path)
        path.chmod(path.stat().st_mode | stat.S_IXUSR)  # An object store keeps no modes.

    def add_archive(self, location: str) -> None:
        """Its files appear in the working folder, and under the archive's name as in Hadoop."""
        link = self._new_path(location)
        archive = Path(self.fetch_program(location))
        try:
            # A tar file that ends with a jar would pass for a zip file, so ask this first.
            if tarfile.is_tarfile(archive):
                self._untar(archive)
            else:
                self._unzip(archive)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, OSError, RuntimeError) as error:
            raise StatementFailed(f"Cannot unpack {location} as tar or zip: {error}") from None
        archive.unlink()
        if not link.exists():
            link.symlink_to(".")

    def _new_path(self, location: str) -> Path:
        path = self.work / file_name(location)
        if path.exists():
            raise StatementFailed(f"Two of the files and archives are named {path.name}.")
        return path

    def _untar(self, archive: Path) -> None:
        if not hasattr(tarfile, "data_filter"):
            raise tarfile.TarError("unpacking a tar file safely needs Python 3.11.4 or later")
        with tarfile.open(archive) as tar:
            _check_size(sum(member.size for member in tar))
            tar.extractall(self.work, filter="data")

    def _unzip(self, archive: Path) -> None:
        with zipfile.ZipFile(archive) as bundle:
            _check_size(sum(member.file_size for member in bundle.infolist()))
            for member in bundle.infolist():
                if not (self.work / member.filename).resolve().is_relative_to(self.work.resolve()):
                    raise zipfile.BadZipFile(f"{member.filename} would land outside the folder")
                path = Path(bundle.extract(member, self.work))
                unix_mode = member.external_attr >> 16
                path.chmod(path.stat().st_mode | unix_mode & stat.S_IXUSR)


def _check_size(size: int) -> None:
    if size > _UNPACKED_BYTES:
        raise OSError(f"it holds {size:,} bytes, and the limit is {_UNPACKED_BYTES:,}")
