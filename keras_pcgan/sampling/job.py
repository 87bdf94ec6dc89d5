"""Drawing a set of realisations, and writing them with their maps and report."""

import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from keras_pcgan.config import MAX_SEED
from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.writers import check_format, write_grid
from keras_pcgan.metrics.maps import summary_maps
from keras_pcgan.report.sampling import SampleSet, write_report
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.out_folder import replacing_outputs
from keras_pcgan.sampling.site import Site
from keras_pcgan.terminal import say

SAMPLES, REPORT = "samples.npy", "report.html"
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
    formats: tuple[str, ...]


def run_job(job: Job, out_dir: Path) -> None:
    codec = job.model.codec
    observed = job.model.checked_request(job.site.observed, job.count, job.seed)
    for name in job.formats:
        check_format(name, codec.domain, picture=codec.kind == "picture")
    _check_room(out_dir, job.count * observed.nbytes)
    say(*job.site.notes)
    with replacing_outputs(out_dir, (SAMPLES, REPORT)) as (folder, summary):
        honoured = _write_samples(job, observed, folder)
        samples = np.load(folder / SAMPLES, mmap_mode="r")
        maps = summary_maps(samples, codec.domain.codes)
        _write_maps(job, maps, folder / "maps")
        facts = _facts(job, honoured)
        write_report(folder, _sample_set(job, observed, samples, maps, facts))
        summary |= {"model": job.name, "count": job.count, "seed": job.seed}
        summary |= {"honoured_before_put_back": honoured, "notes": job.site.notes}
    say(
        *(f"{label}: {text}" for label, text in facts.items()),
        f"Wrote {out_dir / SAMPLES}, maps and pictures. Open {out_dir / REPORT}.",
    )


def _check_room(folder: Path, size: int) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if size > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"These samples need {size / 1e9:,.1f} GB, and the disk of {folder} has "
            f"{free / 1e9:,.1f} GB free. Lower --count or --grid."
        )


def _write_samples(job: Job, observed: np.ndarray, folder: Path) -> float | None:
    """Streams the samples to disk. Returns the share of known values that the generator hit."""
    domain, known, hits = job.model.codec.domain, ~np.isnan(observed), 0
    tolerance = 0 if domain.codes else TOLERANCE * (domain.high - domain.low)
    header = {"descr": "<f4", "fortran_order": False, "shape": (job.count, *observed.shape)}
    bar = tqdm(total=job.count, unit="sample", leave=False, disable=None)
    with bar, (folder / SAMPLES).open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for rows, images, drawn in job.model.batches(observed, job.count, job.seed):
            file.write(images.astype("<f4", copy=False).data)
            hits += int(np.sum(np.abs(drawn[:, known] - observed[known]) <= tolerance))
            for (index, image), name in itertools.product(
                enumerate(images, rows.start), job.formats
            ):
                (folder / name).mkdir(exist_ok=True)
                stem = folder / name / f"realisation_{index:0{len(str(job.count - 1))}d}"
                write_grid(stem, image, name, job.site.geometry, domain)
            bar.update(len(images))
    return hits / (job.count * int(known.sum())) if known.any() else None


def _write_maps(job: Job, maps: dict[str, np.ndarray], folder: Path) -> None:
    """As numbers. PNG cannot hold them, and the report draws its own pictures."""
    folder.mkdir()
    for key, values in maps.items():
        np.save(folder / f"{key}.npy", values)
        for name in set(job.formats) - {"png"}:
            write_grid(
                folder / key, values, name, job.site.geometry, Domain(values.min(), values.max())
            )


def _facts(job: Job, honoured: float | None) -> dict[str, str]:
    geometry, step = job.site.geometry, job.model.provenance.step
    facts = {
        "Model": job.name + (f", at step {step:,}" if step else ""),
        "Realisations": f"{job.count:,} of {geometry.nx} × {geometry.ny} cells, seed {job.seed}",
    }
    if honoured is not None:
        within = "" if job.model.codec.domain.codes else f", within {TOLERANCE:.0%} of the range"
        facts["Known values honoured"] = f"all; {honoured:.2%} before they were put back{within}"
    return facts


def _sample_set(
    job: Job,
    observed: np.ndarray,
    samples: np.ndarray,
    maps: dict[str, np.ndarray],
    facts: dict[str, str],
) -> SampleSet:
    model, reference = job.model, job.reference
    is_one_image = reference is not None and len(reference) == 1
    other_seeds = (seed % MAX_SEED for seed in itertools.count(job.seed + 1))
    return SampleSet(
        title=f"Realisations of {job.name}",
        samples=samples,
        observed=observed,
        kind=model.codec.kind,
        codes=model.codec.domain.codes,
        maps=maps,
        geometry=job.site.geometry,
        facts=facts,
        notes=job.site.notes,
        training_image=reference[0] if reference is not None and is_one_image else None,
        training_examples=None if is_one_image else reference,
        mirrors=model.provenance.mirrors,
        draw=lambda known, count: model.sample(known, count, next(other_seeds)),
    )
