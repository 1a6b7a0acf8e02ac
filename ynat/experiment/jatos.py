"""The site as a study archive that JATOS imports.

JATOS unzips it and wants exactly one .jas file and one folder (ImportExportService). The .jas file is its Study as
JSON, in version 3 (StudyDeserializer). With no batch listed, it makes its default one (StudyService).
"""

import json
import tempfile
import uuid
import zipfile
from pathlib import Path

from ynat.errors import YnatError
from ynat.runtime.publish import Destination

# Nothing else goes in, so that data which was downloaded into the folder stays off the server.
ASSETS = (".html", ".js", ".css", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".mp3", ".wav", ".mp4", ".woff2")
STUDY_FILE = "ynat.jas"


def destination_of(archive: Path) -> Destination:
    if archive.suffix != ".jzip":
        raise YnatError(f"End the name of a JATOS archive in .jzip, such as {archive.stem}.jzip.")
    return Destination(archive.parent, (), is_ours=_is_ours, ledger=f".{archive.name}.ynat")


def write_archive(site: Path, archive: Path) -> list[Path]:
    """Each archive is a new study to JATOS, so that importing it overwrites nobody's."""
    study_id = str(uuid.uuid4())
    folder = f"ynat-{study_id[:8]}"
    component = {"uuid": str(uuid.uuid4()), "title": "The task", "htmlFilePath": "index.html"}
    study = {"uuid": study_id, "title": "Y-navigation task", "dirName": folder}
    study_file = {"version": "3", "data": study | {"componentList": [component | {"reloadable": True, "active": True}]}}
    with tempfile.TemporaryDirectory() as scratch:
        with zipfile.ZipFile(ready := Path(scratch) / archive.name, "w", zipfile.ZIP_DEFLATED) as packed:
            packed.writestr(STUDY_FILE, json.dumps(study_file, indent=2))
            packed.mkdir(folder)
            for path in sorted(site.rglob("*")):
                name = path.relative_to(site)
                if path.suffix.lower() in ASSETS and not any(part.startswith(".") for part in name.parts):
                    packed.write(path, f"{folder}/{name.as_posix()}")
        return destination_of(archive).publish({archive.name: ready})


def _is_ours(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, STUDY_FILE).exists()
