"""Taking every score that a model and its data allow, and saying why the others are missing."""

import time
from collections.abc import Iterator
from typing import Any

from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.baseline import Baseline
from keras_pcgan.evaluation.cases import Cases, CaseStream
from keras_pcgan.evaluation.examples import Connectivity, Examples
from keras_pcgan.evaluation.features import EXTRACTORS, Extractor, open_extractor
from keras_pcgan.evaluation.features.perceptual import open_perceptual
from keras_pcgan.evaluation.protocol import Counts, Protocol
from keras_pcgan.evaluation.quality import ConditionalFid, Fid, Histograms, Specks
from keras_pcgan.evaluation.real import real_histograms, real_moments, real_pictures
from keras_pcgan.evaluation.tallies import (
    Averaging,
    Constraints,
    Distortion,
    Diversity,
    Tally,
    doublings,
    ideal_ratio_db,
    pixel_distances,
    tally,
)
from keras_pcgan.metrics.descriptors import DESCRIPTORS
from keras_pcgan.metrics.frechet import cases_needed, samples_needed
from keras_pcgan.report.findings import SHOWN_CASES
from keras_pcgan.terminal import progress

_CONNECTIVITY_CASES = 200
_BEST = {"psnr": max, "ssim": max, "lpips": min, "dists": min}


class Scoring:
    """`run` returns the scores, and fills `missing`, `extractor`, `examples` and `connectivity`."""

    def __init__(self, protocol: Protocol, counts: Counts) -> None:
        self.protocol, self.counts = protocol, counts
        self.codec, self.put_back = protocol.model.codec, protocol.posterior
        self.missing: dict[str, dict[str, Any]] = {}
        self.extractor: Extractor | None = None
        self.examples = Examples(protocol, SHOWN_CASES)
        self.connectivity: Connectivity | None = None

    def run(self, extractor: str | None, source: Source) -> dict[str, Any]:
        protocol, counts = self.protocol, self.counts
        single = [*self._constraints(), *self._frechet(extractor, source), *self._structure()]
        repeated: list[Tally] = [
            *self._averages(),
            Diversity(self.codec, self.put_back),
            self.examples,
            *([Baseline(self.codec)] if protocol.measurement.reveals_cells else []),
        ]
        scores: dict[str, Any] = tally(_with_bar(protocol.stream(counts.cases, 1)), single)
        stream = protocol.stream(counts.repeated_cases, counts.samples_each)
        scores |= tally(_with_bar(stream), repeated)
        if protocol.posterior:
            scores = _with_curves(scores, doublings(counts.samples_each))
            scores["seconds_for_4"] = _seconds(protocol.stream(1, 4))
        return scores | dict.fromkeys(self.missing)

    def _constraints(self) -> list[Tally]:
        if self.protocol.measurement.pixelwise:
            return [Constraints(self.codec), Specks(self.codec)]
        self._miss(["mse"], "This measurement has no known pixels.")
        return []

    def _structure(self) -> list[Tally]:
        codec, images, count = self.codec, self.protocol.real, self.counts.real
        tallies: list[Tally] = []
        if self._is_flat(list(DESCRIPTORS)):
            real = real_histograms(codec, list(DESCRIPTORS), images, count)
            tallies.append(Histograms(codec, real, self.put_back))
        if not codec.domain.codes:
            return tallies
        count = min(count, _CONNECTIVITY_CASES)
        fields = real_pictures(codec, images, count)
        self.connectivity = Connectivity(codec, fields, count, self.put_back)
        return [*tallies, self.connectivity]

    def _frechet(self, name: str | None, source: Source) -> list[Tally]:
        rules = {"fid": samples_needed} | ({"cfid": cases_needed} if self.put_back else {})
        if not self._is_flat(list(rules)):
            return []
        if name is None:
            self._miss(
                list(rules), "Facies get none, as in the paper, unless --extractor is given."
            )
            return []
        size = EXTRACTORS[name].size
        possible = [score for score, rule in rules.items() if self._enough(score, name, rule(size))]
        if not possible or not self._suits_networks(possible):
            return []
        try:
            self.extractor = open_extractor(name, source)
        except InputError as error:
            self._miss(possible, str(error))
            return []
        if "cfid" in possible:
            return [ConditionalFid(self.codec, self.extractor)]
        real = real_moments(self.codec, self.extractor, self.protocol.real, self.counts.real)
        return [Fid(self.codec, self.extractor, real, self.put_back)]

    def _averages(self) -> list[Tally]:
        if not self.protocol.posterior:
            return []
        codec, counts, names = self.codec, self.counts, ["lpips", "dists"]
        tallies: list[Tally] = [
            Averaging(codec),
            Distortion(codec, pixel_distances, counts.repeated_cases, of_y=True),
        ]
        if self._suits_networks(names):
            try:
                compare = open_perceptual()
                tallies.append(Distortion(codec, compare, counts.perceptual_cases, of_y=False))
            except InputError as error:
                self._miss(names, str(error))
        return tallies

    def _enough(self, score: str, extractor: str, needed: int) -> bool:
        if self.counts.real >= needed:
            return True
        at_hand = len(self.protocol.real)
        remedy = f"Give --count {needed}" if at_hand >= needed else f"This data has {at_hand:,}"
        self._miss([score], f"With {extractor} it needs {needed:,} images. {remedy}.", needed)
        return False

    def _is_flat(self, scores: list[str]) -> bool:
        if not (is_flat := self.protocol.model.sampler.rank == 2):
            self._miss(scores, "Volumes get none, since it is a score of pictures.")
        return is_flat

    def _suits_networks(self, scores: list[str]) -> bool:
        channels = next(real_pictures(self.codec, self.protocol.real, 1)).shape[-1]
        if channels not in (1, 3):
            self._miss(scores, f"Feature networks take 1 or 3 channels, and there are {channels}.")
        return channels in (1, 3)

    def _miss(self, scores: list[str], reason: str, needed: int | None = None) -> None:
        self.missing |= {score: {"reason": reason, "needed": needed} for score in scores}


def _with_bar(stream: CaseStream) -> Iterator[Cases]:
    each = stream.samples_each
    with progress(total=stream.count * each, unit="sample") as bar:
        for cases in stream:
            yield cases
            bar.update(len(cases) * each)


def _with_curves(scores: dict[str, float], averaged: list[int]) -> dict[str, Any]:
    """Gathers the scores for means of P samples into curves over P, and finds each one's best."""
    rest = dict(scores)
    curves = {
        name: [rest.pop(f"{name}_{count}") for count in averaged]
        for name in (*_BEST, "ratio_db")
        if f"{name}_1" in scores
    }
    best = {name: choose(curves[name]) for name, choose in _BEST.items() if name in curves}
    ideal = [ideal_ratio_db(count) for count in averaged]
    return {
        **rest,
        **best,
        "best_average": {name: averaged[curves[name].index(value)] for name, value in best.items()},
        "by_average": {"samples": averaged, **curves, "ideal_ratio_db": ideal},
    }


def _seconds(stream: CaseStream) -> float:
    """Times three passes over the stream, and returns the quickest, since the first compiles."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        list(stream)
        times.append(time.perf_counter() - start)
    return min(times)
