"""Where a Hazumi corpus comes from: the user's copy, the cache, or its makers' repository."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pooch

from trainables.core.files import cache_folder
from trainables.errors import StudyError

ARCHIVE = "https://github.com/ouktlab/{name}/archive/{commit}.zip"
CONNECT_SECONDS, READ_SECONDS = 4, 60


@dataclass(frozen=True)
class Release:
    name: str
    commit: str
    digest: str  # of the files that are read: GitHub does not promise an archive's bytes
    sister: str


RELEASES = {
    "hazumi1902": Release(
        "Hazumi1902",
        "ec71365d439914f93459aa0ec0c6a32240844228",
        "e6c3cfdc9221237a60133d743fb367066fa3990b8f1cbdbeb81623cab6f384e4",
        "hazumi1911",
    ),
    "hazumi1911": Release(
        "Hazumi1911",
        "f079bfda76e07cb15d25eddbb561f48afae292f7",
        "afc69a8dca4097471d6792ea9d27ce502d38fb0f35b9f8f0e6c95d52c1a40a2c",
        "hazumi1902",
    ),
}


def find(release: Release, data: Path) -> Path | None:
    """Find the corpus's zip or folder: `data` itself, or one in it that has the corpus's name."""
    if not data.exists():
        raise StudyError(f"--data {data} does not exist")
    if data.is_file() or (data / "dumpfiles").is_dir():
        return data
    named = [
        path
        for path in sorted(data.iterdir())
        if path.name.lower().startswith(release.name.lower())
        and (path.is_dir() or path.suffix.lower() == ".zip")
    ]
    return named[0] if named else None


def read_files(path: Path) -> dict[str, bytes]:
    """Read every dump and ELAN file, by a name such as dumpfiles/1902F2001.csv."""
    if path.is_dir():
        return {
            _name(file): file.read_bytes() for file in sorted(path.rglob("*")) if _is_read(file)
        }
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in sorted(archive.namelist()) if _is_read(Path(name))]
            return {_name(Path(name)): archive.read(name) for name in names}
    except zipfile.BadZipFile as error:
        raise StudyError(f"{path} cannot be read as a zip file: {error}") from None


def _is_read(file: Path) -> bool:
    kind = file.parent.name, file.suffix
    return kind in (("dumpfiles", ".csv"), ("elan", ".eaf")) and not file.name.startswith(".")


def _name(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"


def digest(files: dict[str, bytes]) -> str:
    """Hash each dump and its ELAN file, and nothing else."""
    total = hashlib.sha256()
    for name in sorted(files):
        if f"dumpfiles/{Path(name).stem}.csv" in files:
            total.update(name.encode() + hashlib.sha256(files[name]).digest())
    return total.hexdigest()


def fetch(release: Release) -> Path:
    """Return the cached archive of the pinned commit, downloaded if need be, and verified."""
    url, path = ARCHIVE.format(name=release.name, commit=release.commit), cached(release)
    fresh = not path.exists()
    pooch.get_logger().setLevel("WARNING")
    download = pooch.HTTPDownloader(timeout=(CONNECT_SECONDS, READ_SECONDS))
    try:
        pooch.retrieve(url, None, path.name, path.parent, downloader=download)
    except OSError as error:
        raise StudyError(
            f"cannot download {release.name} ({type(error).__name__}). "
            f"Save {url} as {path}, or pass it with --data."
        ) from None
    if not zipfile.is_zipfile(path) or digest(read_files(path)) != release.digest:
        if fresh:
            path.unlink()
        raise StudyError(
            f"{url if fresh else path} does not hold the files of {release.name} at commit "
            f"{release.commit[:7]}. To use another version, pass it with --data."
        )
    return path


def cached(release: Release) -> Path:
    return cache_folder() / f"{release.name}.zip"
