"""Drawing a set of realisations, and writing them with their maps and report."""

import itertools
import math
import shutil
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.properties import Properties
from keras_pcgan.formats.writers import FORMATS, check_format, write_grid
from keras_pcgan.inversion.problem import Inversion
from keras_pcgan.limits import MAX_SEED
from keras_pcgan.mri.site import ScanSite
from keras_pcgan.report.page import REPORT
from keras_pcgan.report.sample_set import SampleSet
from keras_pcgan.report.sheets import thinned
from keras_pcgan.sampling.described_steering import described
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.site import Site, numbered
from keras_pcgan.sampling.steering import Steering
from keras_pcgan.sampling.stored import Stored, new_array, write_summary_maps
from keras_pcgan.storage.out_folder import SUMMARY, Summary, check_outputs, replacing_outputs
from keras_pcgan.terminal import progress, say

SAMPLES = "samples.npy"
# Each of these files holds the attribute of an `Inversion` that it is named after.
_INVERSION_FILES = ("z.npy", "predicted.npy")
# A measurement's `site` names one of these classes, which reads the input and writes the report.
SITES: dict[str, type[Site]] = {"grid": Site, "scan": ScanSite}
# A continuous value counts as honoured within this share of the training range.
TOLERANCE = 0.05


@dataclass(frozen=True)
class Job:
    """A request for samples. `reference` is the training data [M, H, W, C], if it is available.

    If the job is given its `samples`, it draws none. They may come from an `inversion`.
    """

    model: Model
    site: Site
    reference: np.ndarray | None
    count: int
    seed: int = 0
    average: int = 1
    formats: tuple[str, ...] = ()
    map_formats: tuple[str, ...] = ()
    samples: np.ndarray | None = None
    properties: Properties = field(default_factory=dict)
    steering: Steering | None = None
    inversion: Inversion | None = None

    def with_samples(self, samples: np.ndarray) -> Job:
        """Returns a job that reports on these samples, after checking that they fit the site."""
        observed, domain = self.site.observed, self.model.codec.domain
        if samples.shape[1:] != self.site.shape or not len(samples):
            raise InputError(
                f"samples must have the shape [count, {', '.join(map(str, self.site.shape))}], "
                f"but has {list(samples.shape)}."
            )
        active = self.active
        known = ~np.isnan(observed) & self.model.measurement.reveals_cells & active
        for index, sample in enumerate(samples):
            if not (domain.accepts(np.asarray(sample, np.float32)) | ~active).all():
                raise InputError(f"Every cell of sample {index} must hold {domain.describe()}.")
            if known.any() and not np.allclose(sample[known], observed[known], 1e-6, 0):
                raise InputError(f"Sample {index} differs from observed at some known cells.")
        return replace(self, count=len(samples), samples=samples)

    @property
    def is_seeded(self) -> bool:
        """Whether the samples come from the job's seed."""
        return self.samples is None or self.inversion is not None

    @property
    def active(self) -> np.ndarray:
        """Which cells belong to the site, in a shape that broadcasts to its own."""
        given = self.steering.active if self.steering else None
        return np.ones((), bool) if given is None else given

    @property
    def notes(self) -> tuple[str, ...]:
        notes = (*self.site.notes, *(self.steering.notes if self.steering else ()))
        if self.inversion and not np.isnan(self.site.observed).all():
            notes += ("The tests at the wells judge the model alone, without the measured data.",)
        if self.average == 1:
            return notes
        return (
            *notes,
            f"Each realisation is the mean of {self.average:,} samples, so their spread is "
            f"{math.sqrt(self.average):.2g} times smaller than the model's uncertainty.",
        )


def check_job(job: Job, out_dir: Path, is_inverted: bool = False) -> None:
    """Refuses a job whose results could not be written."""
    job.model.check_draws(job.count, job.seed, job.average)
    channels, is_volume = job.site.shape[-1], job.site.grid.is_volume
    for name in job.formats:
        check_format(name, replace(job.model.codec.domain, channels=channels), is_volume)
    if "png" in job.formats and not job.active.all():
        raise InputError("PNG has no empty cells for --active. Use tiff or gslib.")
    for name in job.map_formats:  # Maps hold fractions, whatever the model draws.
        check_format(name, Domain(0, 1, channels), is_volume)
    holders = [name for name, row in FORMATS.items() if row.holds_properties]
    if job.properties and not set(holders) & set(job.formats):
        raise InputError(f"--properties needs a --format that holds them: {', '.join(holders)}.")
    _check_room(out_dir, 4 * job.count * math.prod(job.site.shape))
    check_outputs(out_dir, (SAMPLES, REPORT, *_INVERSION_FILES * is_inverted), SUMMARY)


def run_job(job: Job, out_dir: Path, overwrite: bool = False) -> Summary:
    """Returns the summary. Earlier results are moved aside, or deleted if `overwrite` is set."""
    check_job(job, out_dir)
    say(*job.notes)
    with replacing_outputs(out_dir, (SAMPLES, REPORT), overwrite=overwrite) as (folder, summary):
        honoured = _write_samples(job, folder)
        for name in _INVERSION_FILES if job.inversion else ():
            np.save(folder / name, getattr(job.inversion, Path(name).stem))
        _write_realisations(job, folder)
        facts, maps = _facts(job, honoured), _write_maps(job, folder)
        verdicts = job.site.write_report(folder, _sample_set(job, folder, maps, facts))
        summary |= {
            "model": job.model.name,
            "count": job.count,
            "seed": job.seed if job.is_seeded else None,
            "average": job.average,
            "honoured_before_put_back": honoured,
            "notes": job.notes,
            "grid": asdict(job.site.grid),
            "verdicts": {name: asdict(verdict) for name, verdict in verdicts.items()},
        }
    say(
        *(f"{label}: {text}" for label, text in facts.items()),
        *(f"{verdict.headline}. {verdict.reason}" for verdict in verdicts.values()),
        f"Wrote {out_dir / SAMPLES}, maps and pictures. Open {out_dir / REPORT}.",
    )
    return summary


def _check_room(folder: Path, size: int) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if size > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"These samples need {tqdm.format_sizeof(size, 'B')}, which is "
            f"{tqdm.format_sizeof(size - free, 'B')} more than is free on the disk of {folder}. "
            "Make room, or lower --count or --grid."
        )


def _write_samples(job: Job, folder: Path) -> float | None:
    """Streams samples to disk. Returns the share of known pixels that the generator got right."""
    if job.samples is not None:
        with new_array(folder / SAMPLES, job.samples.shape) as file:
            for sample in job.samples:
                file.write(np.ascontiguousarray(np.where(job.active, sample, np.nan), "<f4").data)
        return None
    model, planes, hits, tries = job.model, job.site.parts(job.site.observed).values(), 0, 0
    domain = model.codec.domain
    tolerance = 0 if domain.codes else TOLERANCE * (domain.high - domain.low)
    bar = progress(total=job.count * len(planes), unit="sample")
    with bar, new_array(folder / SAMPLES, (job.count, *job.site.shape)) as file:
        start, height = file.tell(), job.site.grid.array_shape[0]
        for plane, observed in enumerate(planes):
            batches = model.batches(observed, job.count, job.seed, job.average, job.steering)
            for (indices, rows), images, drawn in batches:
                if model.measurement.is_scattered:
                    known = ~np.isnan(observed[rows])
                    hit = np.abs(drawn[:, known] - observed[rows][known]) <= tolerance
                    hits, tries = hits + int(hit.sum()), tries + hit.size
                written = job.site.as_written(images)
                for index, image in enumerate(np.ascontiguousarray(written, "<f4"), indices.start):
                    row = (index * len(planes) + plane) * height + rows.start
                    file.seek(start + row * image[0].nbytes)
                    file.write(image.data)
                bar.update(len(images) * (rows.stop == height))
    return hits / tries if tries else None


def _write_realisations(job: Job, folder: Path) -> None:
    """Writes one file for each realisation, in each of the formats."""
    for name in job.formats:
        (folder / name).mkdir(exist_ok=True)
        for index in progress(range(job.count), name, unit="sample"):
            # The file is mapped anew each time, so that the pages already read are released.
            parts = job.site.parts(np.load(folder / SAMPLES, mmap_mode="r")[index])
            for part, image in parts.items():
                stem = folder / name / f"realisation_{numbered(index, job.count)}{part}"
                write_grid(stem, image, name, job.site.grid, job.model.codec.domain, job.properties)


def _write_maps(job: Job, folder: Path) -> dict[str, np.ndarray]:
    """Writes the maps in every format but PNG. Returns as much of each as the report shows."""
    (folder / "maps").mkdir()
    shown, codes = {}, job.model.codec.domain.codes
    for file in write_summary_maps(Stored(folder / SAMPLES), codes, folder / "maps"):
        values = np.load(file, mmap_mode="r")
        shown[file.stem] = values if job.site.grid.is_volume else np.array(thinned(values))
        for name in {*job.formats, *job.map_formats} - {"png"}:
            for part, image in job.site.parts(values).items():
                stem = file.with_name(file.stem + part)
                write_grid(stem, image, name, job.site.grid, Domain(image.min(), image.max()))
    return shown


def _facts(job: Job, honoured: float | None) -> dict[str, str]:
    step = job.model.provenance.step
    seed = f", seed {job.seed}" if job.is_seeded else ""
    facts = {
        "Model": job.model.name + (f", at step {step:,}" if step else ""),
        "Realisations": f"{job.count:,}{job.site.extent}{seed}",
        "Grid": job.site.grid.describe(),
    }
    if honoured is not None:
        within = "" if job.model.codec.domain.codes else f", within {TOLERANCE:.0%} of the range"
        facts["Known values honoured"] = f"all; {honoured:.2%} before they were put back{within}"
    return facts


def _sample_set(
    job: Job, folder: Path, maps: dict[str, np.ndarray], facts: dict[str, str]
) -> SampleSet:
    model, reference = job.model, job.reference
    other_seeds = (seed % MAX_SEED for seed in itertools.count(job.seed + 1))
    steering = job.steering or Steering(job.site.grid)

    @cache  # The tests draw many times, and each steering works out its warp only once.
    def for_tests(part: tuple[slice, ...], without: str | None) -> Steering:
        return (steering.without(without) if without else steering).for_tests(part)

    def draw(
        known: np.ndarray, count: int, part: tuple[slice, ...] = (), without: str | None = None
    ) -> np.ndarray:
        return model.steered(known, count, next(other_seeds), 1, for_tests(part, without))

    return SampleSet(
        title=f"Realisations of {model.name}",
        samples=Stored(folder / SAMPLES),
        observed=job.site.observed,
        domain=model.codec.domain,
        maps=maps,
        grid=job.site.grid,
        facts=facts,
        notes=job.notes,
        training=None if reference is None else reference.astype(np.float32, copy=False),
        mirrors=model.provenance.mirrors,
        draw=draw,
        has_holes=model.measurement.has_holes(job.site.observed),
        is_averaged=job.average > 1,
        holes=job.site.holes,
        steered=described(steering, model),
        inversion=job.inversion,
    )
