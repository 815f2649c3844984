"""Where a Hazumi corpus comes from: the user's copy, the cache, or its makers' repository."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pooch

from trainables.errors import StudyError
from trainables.files import cache_folder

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
    """The corpus's zip or folder: `data` itself, or one in it that is named after the corpus."""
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
    """Every dump and ELAN file, by a name such as dumpfiles/1902F2001.csv."""

    def wanted(name: str) -> str | None:
        file = Path(name)
        kind = file.parent.name, file.suffix
        read = kind in (("dumpfiles", ".csv"), ("elan", ".eaf")) and not file.name.startswith(".")
        return f"{file.parent.name}/{file.name}" if read else None

    if path.is_dir():
        return {key: f.read_bytes() for f in sorted(path.rglob("*")) if (key := wanted(str(f)))}
    try:
        with zipfile.ZipFile(path) as archive:
            return {key: archive.read(n) for n in sorted(archive.namelist()) if (key := wanted(n))}
    except zipfile.BadZipFile as error:
        raise StudyError(f"{path} cannot be read as a zip file: {error}") from None


def digest(files: dict[str, bytes]) -> str:
    """Of each dump and its ELAN file."""
    total = hashlib.sha256()
    for name in sorted(files):
        if f"dumpfiles/{Path(name).stem}.csv" in files:
            total.update(name.encode() + hashlib.sha256(files[name]).digest())
    return total.hexdigest()


def fetch(release: Release) -> Path:
    """The cached archive of the pinned commit, downloaded if need be, and verified."""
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
