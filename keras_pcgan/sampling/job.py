"""Drawing a set of realisations, and writing them with their maps and report."""

import itertools
import math
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.writers import check_format, write_grid
from keras_pcgan.limits import MAX_SEED
from keras_pcgan.mri import kspace
from keras_pcgan.mri.report import Reconstructions, write_scan_report
from keras_pcgan.mri.site import ScanSite
from keras_pcgan.report.page import REPORT
from keras_pcgan.report.sampling import SampleSet, write_report
from keras_pcgan.report.sheets import thinned
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.site import Site
from keras_pcgan.sampling.stored import Stored, new_array, write_summary_maps
from keras_pcgan.storage.out_folder import replacing_outputs
from keras_pcgan.terminal import say

SAMPLES = "samples.npy"
# A continuous value counts as honoured within this share of the training range.
TOLERANCE = 0.05


@dataclass(frozen=True)
class Job:
    """`reference` is the training data as a stack [M, H, W, C], if it is at hand."""

    model: Model
    name: str
    site: Site
    reference: np.ndarray | None
    count: int
    seed: int
    average: int
    formats: tuple[str, ...]
    map_formats: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """Of `samples.npy`. A scan's coils are combined into one magnitude."""
        *cells, channels = self.site.observed.shape
        return (self.count, *cells, 1 if isinstance(self.site, ScanSite) else channels)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.average == 1:
            return self.site.notes
        return (
            *self.site.notes,
            f"Each realisation is the mean of {self.average:,} samples, so their spread is "
            f"{math.sqrt(self.average):.2g} times smaller than the model's uncertainty.",
        )


def run_job(job: Job, out_dir: Path, overwrite: bool = False) -> None:
    """Earlier results in `out_dir` are moved aside, or deleted if `overwrite` is set."""
    codec = job.model.codec
    job.model.check_draws(job.count, job.seed, job.average)
    for name in job.formats:
        check_format(name, codec.domain)
    for name in job.map_formats:  # Maps hold fractions, whatever the model draws.
        check_format(name, Domain(0, 1, codec.domain.channels if codec.kind != "mri" else 1))
    _check_room(out_dir, 4 * math.prod(job.shape))
    say(*job.notes)
    with replacing_outputs(out_dir, (SAMPLES, REPORT), overwrite=overwrite) as (folder, summary):
        honoured = _write_samples(job, folder)
        _write_realisations(job, folder)
        maps = _write_maps(job, folder)
        facts = _facts(job, honoured)
        verdicts = {}
        if isinstance(job.site, ScanSite):
            write_scan_report(folder, _reconstructions(job, job.site, folder, maps, facts))
        else:
            verdicts = write_report(folder, _sample_set(job, Stored(folder / SAMPLES), maps, facts))
        summary |= {"model": job.name, "count": job.count, "seed": job.seed, "average": job.average}
        summary |= {"honoured_before_put_back": honoured, "notes": job.notes}
        summary |= {"grid": asdict(job.site.grid)}
        summary |= {"verdicts": {name: asdict(verdict) for name, verdict in verdicts.items()}}
    say(
        *(f"{label}: {text}" for label, text in facts.items()),
        *(f"{verdict.headline}. {verdict.reason}" for verdict in verdicts.values()),
        f"Wrote {out_dir / SAMPLES}, maps and pictures. Open {out_dir / REPORT}.",
    )


def _check_room(folder: Path, size: int) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if size > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"These samples need {tqdm.format_sizeof(size, 'B')}, which is "
            f"{tqdm.format_sizeof(size - free, 'B')} more than is free on the disk of {folder}. "
            "Make room, or lower --count or --grid."
        )


def _write_samples(job: Job, folder: Path) -> float | None:
    """Streams the samples to disk. Returns the share of known pixels that the generator hit."""
    model, planes, hits, tries = job.model, _planes(job.site.observed), 0, 0
    domain = model.codec.domain
    tolerance = 0 if domain.codes else TOLERANCE * (domain.high - domain.low)
    bar = tqdm(total=job.count * len(planes), unit="sample", leave=False, disable=None)
    with bar, new_array(folder / SAMPLES, job.shape) as file:
        start, (height, width, channels) = file.tell(), job.shape[-3:]
        for plane, observed in enumerate(planes):
            batches = model.batches(observed, job.count, job.seed, job.average)
            for (indices, rows), images, drawn in batches:
                if model.sampler.traits.is_scattered:
                    known = ~np.isnan(observed[rows])
                    hit = np.abs(drawn[:, known] - observed[rows][known]) <= tolerance
                    hits, tries = hits + int(hit.sum()), tries + hit.size
                written = kspace.magnitude(images) if isinstance(job.site, ScanSite) else images
                for index, image in enumerate(np.ascontiguousarray(written, "<f4"), indices.start):
                    row = (index * len(planes) + plane) * height + rows.start
                    file.seek(start + row * width * channels * image.itemsize)
                    file.write(image.data)
                bar.update(len(images) * (rows.stop == height))
    return hits / tries if tries else None


def _write_realisations(job: Job, folder: Path) -> None:
    """One file for each, in each of the formats."""
    for name in job.formats:
        (folder / name).mkdir(exist_ok=True)
        for index in tqdm(range(job.count), name, unit="sample", leave=False, disable=None):
            # A new memory map each time lets go of what has been read.
            for plane, image in enumerate(_planes(np.load(folder / SAMPLES, mmap_mode="r")[index])):
                stem = f"realisation_{_numbered(index, job.count)}{_slice_name(job, plane)}"
                domain = job.model.codec.domain
                write_grid(folder / name / stem, image, name, job.site.grid, domain)


def _write_maps(job: Job, folder: Path) -> dict[str, np.ndarray]:
    """As numbers, which PNG cannot hold. Returns as much of each as the report shows."""
    (folder / "maps").mkdir()
    shown, codes = {}, job.model.codec.domain.codes
    for file in write_summary_maps(Stored(folder / SAMPLES), codes, folder / "maps"):
        values = np.load(file, mmap_mode="r")
        shown[file.stem] = np.array(values if isinstance(job.site, ScanSite) else thinned(values))
        for name in {*job.formats, *job.map_formats} - {"png"}:
            for plane, image in enumerate(_planes(values)):
                stem = file.with_name(file.stem + _slice_name(job, plane))
                write_grid(stem, image, name, job.site.grid, Domain(image.min(), image.max()))
    return shown


def _planes(values: np.ndarray) -> np.ndarray:
    """A volume [slices, H, W, C] as it is, and one grid as a volume of one slice."""
    return values.reshape(-1, *values.shape[-3:])


def _slice_name(job: Job, plane: int) -> str:
    observed = job.site.observed
    return f"_slice_{_numbered(plane, len(observed))}" if observed.ndim == 4 else ""


def _numbered(index: int, count: int) -> str:
    return str(index).zfill(len(str(count - 1)))


def _facts(job: Job, honoured: float | None) -> dict[str, str]:
    step = job.model.provenance.step
    slices = f" in {len(job.site.observed):,} slice(s)" if job.site.observed.ndim == 4 else ""
    facts = {
        "Model": job.name + (f", at step {step:,}" if step else ""),
        "Realisations": f"{job.count:,}{slices}, seed {job.seed}",
        "Grid": job.site.grid.describe(),
    }
    if honoured is not None:
        within = "" if job.model.codec.domain.codes else f", within {TOLERANCE:.0%} of the range"
        facts["Known values honoured"] = f"all; {honoured:.2%} before they were put back{within}"
    return facts


def _sample_set(
    job: Job, samples: Stored, maps: dict[str, np.ndarray], facts: dict[str, str]
) -> SampleSet:
    model, reference = job.model, job.reference
    other_seeds = (seed % MAX_SEED for seed in itertools.count(job.seed + 1))
    return SampleSet(
        title=f"Realisations of {job.name}",
        samples=samples,
        observed=job.site.observed,
        domain=model.codec.domain,
        maps=maps,
        grid=job.site.grid,
        facts=facts,
        notes=job.notes,
        training=None if reference is None else reference.astype(np.float32, copy=False),
        mirrors=model.provenance.mirrors,
        draw=lambda known, count: model.sample(known, count, next(other_seeds)),
        has_holes=not model.sampler.traits.is_scattered,
        is_averaged=job.average > 1,
    )


def _reconstructions(
    job: Job, site: ScanSite, folder: Path, maps: dict, facts: dict[str, str]
) -> Reconstructions:
    """The result maps `samples.npy`. Windows cannot rename that file until the result is gone."""
    samples = np.load(folder / SAMPLES, mmap_mode="r")
    measured = (kspace.as_complex(np.nan_to_num(plane)) for plane in _planes(site.observed))
    zero_filled = np.stack([kspace.combined(plane) for plane in measured])
    return Reconstructions(
        title=f"Reconstructions by {job.name}",
        facts=facts,
        notes=job.notes,
        slices=site.slices,
        samples=samples.reshape(job.count, *zero_filled.shape),
        mean=_planes(maps["mean"]),
        std=_planes(maps["std"]),
        zero_filled=zero_filled,
        truth=site.truth,
    )
