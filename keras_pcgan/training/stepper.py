"""Taking steps on every device. The chief (the first worker) tells the others each next step."""

from functools import partial

import numpy as np

from keras_pcgan.backend import Tensor
from keras_pcgan.training.batches import Batches
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.guides import Guiding
from keras_pcgan.training.optimizers import OPTIMIZERS

_STOP = -1


class Stepper:
    def __init__(self, experiment: Experiment) -> None:
        self.gan, self.cluster = gan, cluster = experiment.gan, experiment.cluster
        config, splits, model = experiment.config, experiment.splits, experiment.model
        images = splits.with_auxiliary or splits.train
        guiding = Guiding(model, images) if model.guides else None
        self.batches = Batches(gan, images, config.batch_size, bool(config.maps_apart), guiding)
        self._recipe, self._rate = OPTIMIZERS[config.optimizer], np.nan
        self._state = [
            *gan.variables,
            *gan.generator_optimizer.variables,
            *gan.discriminator_optimizer.variables,
        ]
        self._run = cluster.compile_step(self.batches.train_on, self._state)

    def start(self) -> None:
        """Gives every worker the chief's weights, so that only the chief needs the run folder."""
        self._share(self._state)

    def step(self, number: int, rate: float) -> dict[str, Tensor]:
        """Starts step `number`. Its logs may still be under way on the device."""
        self._order(number, rate)
        return self._take(number, rate)

    def stop(self) -> None:
        self._order(_STOP, 0.0)

    def follow(self) -> None:
        """Takes each step that the chief orders, which is all that another worker does."""
        self.start()
        while (order := self._order(0, 0.0))[0] != _STOP:
            self._take(int(order[0]), float(order[1]))

    def _order(self, number: int, rate: float) -> np.ndarray:
        return self.cluster.from_chief([np.array([number, rate])])[0]

    def _take(self, number: int, rate: float) -> dict[str, Tensor]:
        if self.gan.objective.reward:
            self._share([self.gan.beta])
        if rate != self._rate:
            self._recipe.set_rate(self.gan, rate)
            self._rate = rate
        return self._run(partial(self.batches.share, number))

    def _share(self, variables: list) -> None:
        if self.cluster.has_followers:
            values = self.cluster.from_chief(
                [np.asarray(variable.numpy()) for variable in variables]
            )
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)
