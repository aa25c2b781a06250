"""Laboratory populations: a labelled background that is saved once and attached to any case.

A population file is a ZIP archive of `population.json` and the audio files, each named by its SHA-256.
"""

import copy
import itertools
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from msgspec import Struct
lazy import platformdirs

from forensic_core.audio.info import DecodeMode
from forensic_core.case.blob_store import create_directory
from forensic_core.case.case import Case
from forensic_core.case.database import get_timestamp
from forensic_core.case.population import POPULATION_KIND, Population, compute_population_digest, get_populations
from forensic_core.case.recording import TARGETS, Recording, Role, normalize_label
from forensic_core.case.schema import InvalidRecordError, decode_record, encode_record
from forensic_core.concurrency import parallel_map
from forensic_core.errors import EarmarkError
from forensic_core.pipeline.ingestion import IngestedFile, Ingester
from forensic_core.progress import Progress, no_progress
from forensic_core.text.formatting import join_names, pluralize
from forensic_core.workflow.add import require_capacity
from forensic_core.workflow.archives import ZIP_ERRORS, iter_member_chunks, require_extractable, write_blobs
from forensic_core.workflow.edit import LabelNormalizer
from forensic_core.workflow.export import open_export

POPULATION_SUFFIX = ".earmark-population"
POPULATION_FORMAT = 1

_MANIFEST_NAME = "population.json"
_VALID_NAME = re.compile(r"\w(?:[\w .,()+-]{0,78}[\w)])?")  # a file name on every platform


class PopulationManifest(Struct, frozen=True, kw_only=True):
    """The contents of `population.json`."""

    format: int
    name: str
    created: str
    sha256: str  # `compute_population_digest(recordings)`
    recordings: tuple[Recording, ...]

    def count_sources(self) -> dict[str, int]:
        """Return the number of distinct labels of each target that has any."""
        counts = {target: len({item.get_label(target) for item in self.recordings} - {""}) for target in TARGETS}
        return {target: count for target, count in counts.items() if count}


class _FormatHeader(Struct):
    format: int


def get_population_directory() -> Path:
    """Return the directory of the user's saved populations."""
    return platformdirs.user_data_path("Earmark", appauthor=False) / "populations"


def list_saved_populations() -> dict[Path, PopulationManifest]:
    """Return the readable populations in `get_population_directory`, by path."""
    manifests = {}
    for path in sorted(get_population_directory().glob(f"*{POPULATION_SUFFIX}")):
        with suppress(EarmarkError), _open_population(path) as (_, manifest):
            manifests[path] = manifest
    return manifests


def find_population(name_or_path: str) -> Path:
    """Return the file of the saved population with that name, or else `name_or_path` if it is a file."""
    for path in (get_population_directory() / f"{name_or_path}{POPULATION_SUFFIX}", Path(name_or_path)):
        if path.is_file():
            return path
    names = [path.stem for path in list_saved_populations()]
    advice = f"The saved ones are {join_names(names, 10)}." if names else "Save one from a case's background first."
    raise EarmarkError(f"There is no population or file called {name_or_path!r}. {advice}")


def save_population(
    case: Case, name: str, output: Path | None = None, progress: Progress = no_progress, *, overwrite: bool = False
) -> Path:
    """Save the background recordings of `case` to `output`, or in the user's data directory, and return the path."""
    name = normalize_label(name)
    if not _VALID_NAME.fullmatch(name):
        raise EarmarkError(f"A population's name takes up to 80 letters, digits, spaces and .,()+-, got {name!r}.")
    recordings = case.get_recordings_by_role(Role.BACKGROUND)
    if not recordings:
        raise EarmarkError("The case has no background recording. Add labelled ones with the role background first.")
    if unlabeled := [item.name for item in recordings if not any(map(item.get_label, TARGETS))]:
        raise EarmarkError(
            f"A population needs a device, session or speaker label on each recording. Label {join_names(unlabeled)}."
        )
    manifest = PopulationManifest(
        format=POPULATION_FORMAT,
        name=name,
        created=get_timestamp(),
        sha256=compute_population_digest(recordings),
        recordings=tuple(recordings),
    )
    if output is None:
        create_directory(get_population_directory())
        output = get_population_directory() / f"{name}{POPULATION_SUFFIX}"
    with open_export(case, output, f"the population {name}", overwrite) as stream, ZipFile(stream, "w") as archive:
        archive.writestr(_MANIFEST_NAME, encode_record(manifest), ZIP_DEFLATED)
        write_blobs(archive, {item.sha256: case.get_original_path(item) for item in recordings}, progress)
    return output


def attach_population(case: Case, path: Path, progress: Progress = no_progress) -> Population:
    """Add every recording of the population file `path` to the background of `case`, or none if any is damaged.

    A recording that is in the background already is not listed twice.
    """
    case.require_writable()
    with _open_population(path) as (archive, manifest), Ingester(case) as ingester:
        require_extractable(archive, path, case.directory)
        require_capacity(case, len(manifest.recordings))

        def ingest_member(key: tuple[str, DecodeMode]) -> IngestedFile:
            sha256, mode = key
            file = ingester.ingest_chunks(
                iter_member_chunks(archive, sha256), archive.getinfo(sha256).file_size, mode, is_background=True
            )
            if file.blob.sha256 != sha256:
                raise BadZipFile(f"{sha256} fails its hash")
            return file

        keys = list(dict.fromkeys(map(_get_file_key, manifest.recordings)))
        with closing(parallel_map(ingest_member, keys, "Attaching the population", progress)) as results:
            files = dict(zip(keys, list(results), strict=True))
        recordings = _build_recordings(case, manifest, files)
        ingester.commit_files(files.values())
    population = Population(
        name=manifest.name,
        sha256=manifest.sha256,
        recording_ids=tuple(recording.id for recording in recordings),
        attached_digest=compute_population_digest(recordings),
    )
    text = f"Attached the population {manifest.name}, of {pluralize(len(recordings), 'recording')}"
    change = {(POPULATION_KIND, population.sha256): population}
    case.put_recordings(recordings, "attach", text, {"sha256": population.sha256}, other_changes=change)
    return population


def detach_population(case: Case, name: str) -> list[Recording]:
    """Unlist the background recordings of the attached population `name`, and return them."""
    populations = [population for population in get_populations(case) if population.name == name]
    if not populations:
        raise EarmarkError(f"No population called {name!r} is attached to the case.")
    shared_ids = {id_ for other in get_populations(case) if other.name != name for id_ in other.recording_ids}
    ids = {id_ for population in populations for id_ in population.recording_ids} - shared_ids
    removed = [recording for recording in case.get_recordings_by_role(Role.BACKGROUND) if recording.id in ids]
    changes = {(POPULATION_KIND, population.sha256): None for population in populations}
    case.put_recordings([], "remove", f"Detached the population {name}", removed=removed, other_changes=changes)
    return removed


def _get_file_key(recording: Recording) -> tuple[str, DecodeMode]:
    return recording.sha256, recording.audio_info.decode_mode


def _build_recordings(
    case: Case, manifest: PopulationManifest, files: dict[tuple[str, DecodeMode], IngestedFile]
) -> list[Recording]:
    """Return the records for `case`. A background record of the same audio keeps its id and path."""
    normalizer = LabelNormalizer(case.recordings)
    existing = {(*_get_file_key(r), r.channel, r.region): r for r in case.get_recordings_by_role(Role.BACKGROUND)}
    new_ids = itertools.count(case.get_next_id())
    recordings = []
    for source in manifest.recordings:
        file = files[_get_file_key(source)]
        if source.role != Role.BACKGROUND or not 0 <= source.channel < len(file.info.channels):
            raise BadZipFile(f"the record of {source.path} is invalid")
        previous = existing.pop((*_get_file_key(source), source.channel, source.region), None)
        recording = copy.replace(
            source,
            id=previous.id if previous else next(new_ids),
            path=previous.path if previous else f"{manifest.name}/{source.path}",
            size=file.blob.size,
            added=previous.added if previous else get_timestamp(),
            audio_info=file.info,
            labels=normalizer.normalize_labels(source.labels),
        )
        recordings.append(recording)
    return recordings


@contextmanager
def _open_population(path: Path) -> Iterator[tuple[ZipFile, PopulationManifest]]:
    try:
        with ZipFile(path) as archive:
            require_extractable(archive, path)
            body = archive.read(_MANIFEST_NAME)
            if (version := decode_record(body, _FormatHeader).format) > POPULATION_FORMAT:
                raise EarmarkError(f"{path} was saved by a newer Earmark (format {version}). Upgrade to use it.")
            manifest = decode_record(body, PopulationManifest)
            if manifest.sha256 != compute_population_digest(manifest.recordings):
                raise BadZipFile("its records fail their hash")
            yield archive, manifest
    except (*ZIP_ERRORS, KeyError, InvalidRecordError) as error:
        raise EarmarkError(f"{path} is not an Earmark population, or is damaged. Save it again.") from error
