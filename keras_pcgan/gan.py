"""The training step: Algorithms 1 and 2 of Ruffino et al., for every objective."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.checks import check_discriminator, checked_images
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import Pixels, describe_measurement, measurement_from_json
from keras_pcgan.measurements.pixels import known
from keras_pcgan.objectives import OBJECTIVES, Constraint, Objective, regularisers

# Callbacks such as TerminateOnNaN watch the log called "loss".
GENERATOR, DISCRIMINATOR = "loss", "discriminator_loss"

# What a key is folded with, so that each use draws its own numbers.
_MAP, _LATENT, _REAL_NOISE, _FAKE_NOISE = range(4)


def authors_adam(learning_rate: float = 2e-4, **options: Any) -> keras.Optimizer:
    return keras.optimizers.Adam(learning_rate, beta_1=0.5, **options)


@keras.saving.register_keras_serializable("keras_pcgan")
class PCGAN(keras.Model):
    """A generator and a discriminator that train together under `compile` and `fit`.

    A batch is images x [B, H, W, C] in [−1, 1], from which the measurement draws the maps; or
    (x, y) with maps of your own, 0 where unknown; or (x, (y, y′)), with fresh maps for the
    generator's turn.

    Args:
        generator: a functional model from [y, z] to an image in [−1, 1].
        discriminator: a model from x, or [x, y] under a conditional objective, to logits. It takes
            `pack` images at once, stacked along the channels.
        objective: a name in `OBJECTIVES`, or an `Objective`.
        constraint_weight: λ. `constraint_loss` is "l2" or "l1", `constraint_reduction` is "sum"
            (Eq. 13) or "mean" (per known value).
        pack: PacGAN's degree.
        input_noise: the deviation of the Gaussian noise on the discriminator's images.
        z_law: "uniform", in [−1, 1], or "normal".
        seed: with the step and the place in the batch, it decides every random number.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        objective: str | Objective = "pixelwise",
        *,
        measurement: Pixels | None = None,
        constraint_weight: float | None = None,
        constraint_loss: str = "l2",
        constraint_reduction: str = "sum",
        pack: int = 1,
        input_noise: float = 0.0,
        z_law: str = "uniform",
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.generator, self.discriminator = generator, discriminator
        self.measurement = measurement or Pixels()
        self.latent = Latent.of(generator, z_law)
        self.constraint = Constraint(
            constraint_weight, constraint_loss, constraint_reduction, self.measurement.facies
        )
        self.objective_name = objective if isinstance(objective, str) else None
        if isinstance(objective, str):
            objective = look_up(OBJECTIVES, objective, "objective")(self.constraint)
        self.objective = objective
        self.pack, self.input_noise, self.seed = pack, input_noise, seed
        check_discriminator(discriminator, generator.output.shape[-1], pack, objective.conditional)
        names = [GENERATOR, DISCRIMINATOR, *(term.name for term in objective.regularisers)]
        self.means = {name: keras.metrics.Mean(name=name) for name in names}
        self.mse = keras.metrics.Mean(name="mse")
        self.built = True

    def compile(
        self,
        generator_optimizer: keras.Optimizer | None = None,
        discriminator_optimizer: keras.Optimizer | None = None,
        **kwargs: Any,
    ) -> None:
        """Each optimiser defaults to `authors_adam()`. Callbacks see the generator's."""
        super().compile(optimizer=generator_optimizer or authors_adam(), **kwargs)
        self.discriminator_optimizer = keras.optimizers.get(
            discriminator_optimizer or authors_adam()
        )
        self.generator_optimizer.build(self.generator.trainable_weights)
        self.discriminator_optimizer.build(self.discriminator.trainable_weights)

    @property
    def generator_optimizer(self) -> keras.Optimizer:
        return self.optimizer

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*self.means.values(), self.mse]

    def get_config(self) -> dict[str, Any]:
        if self.objective_name is None:
            raise InputError("An Objective of your own cannot be saved. Use save_weights.")
        return {
            "generator": keras.saving.serialize_keras_object(self.generator),
            "discriminator": keras.saving.serialize_keras_object(self.discriminator),
            "objective": self.objective_name,
            "measurement": describe_measurement(self.measurement),
            "constraint_weight": self.constraint.weight,
            "constraint_loss": self.constraint.loss,
            "constraint_reduction": self.constraint.reduction,
            "pack": self.pack,
            "input_noise": self.input_noise,
            "z_law": self.latent.law,
            "seed": self.seed,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "PCGAN":
        config = keras.saving.deserialize_keras_object(config)
        return cls(measurement=measurement_from_json(config.pop("measurement")), **config)

    def get_compile_config(self) -> dict[str, Any]:
        names = ("generator_optimizer", "discriminator_optimizer")
        return {name: keras.optimizers.serialize(getattr(self, name)) for name in names}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def call(self, inputs: Sequence[Tensor], training: bool = False) -> Tensor:
        """G(y, z)."""
        return self.generator(list(inputs), training=training)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        x, maps = self._unpack(data)
        keys = self._keys(x, self.generator_optimizer.iterations)
        together = self.objective.simultaneous
        turns = [(DISCRIMINATOR, GENERATOR)] if together else [(DISCRIMINATOR,), (GENERATOR,)]
        for turn, players in enumerate(turns):
            turn_keys = noise.fold(keys, turn)
            self._update(players, x, maps[turn](turn_keys), turn_keys)
        return self.get_metrics_result()

    def test_step(self, data: Any) -> dict[str, Tensor]:
        x, maps = self._unpack(data)
        keys = self._keys(x, 0)
        y = maps[0](keys)
        self._track_mse(self._generate(y, keys, 1, training=False), y)
        return {"mse": self.mse.result()}

    def _update(self, players: Sequence[str], x: Tensor, y: Tensor, keys: Tensor) -> None:
        weights = {
            DISCRIMINATOR: self.discriminator.trainable_weights,
            GENERATOR: self.generator.trainable_weights,
        }
        optimizers = {
            DISCRIMINATOR: self.discriminator_optimizer,
            GENERATOR: self.generator_optimizer,
        }
        results, gradients = backend.weight_gradients(
            lambda: self._play(players, x, y, keys), {name: weights[name] for name in players}
        )
        samples = results.pop("samples")
        if DISCRIMINATOR in players and self.objective.penalty:
            gradients[DISCRIMINATOR] = self._penalised(gradients[DISCRIMINATOR], x, samples, y)
        for name in players:
            optimizers[name].apply(gradients[name], weights[name])
        for name, value in results.items():
            self.means[name].update_state(value)
        if GENERATOR in players:
            self._track_mse(samples, y)

    def _play(
        self, players: Sequence[str], x: Tensor, y: Tensor, keys: Tensor
    ) -> dict[str, Tensor]:
        """One forward pass: the samples, and the mean loss of each of `players`."""
        objective = self.objective
        count = objective.samples if objective.conditional else max(objective.samples, self.pack)
        samples = self._generate(y, keys, count, training=True)
        fake = self._judge(self._noisy(self._pack_fakes(samples), noise.fold(keys, _FAKE_NOISE)), y)
        losses, real = {}, None
        if DISCRIMINATOR in players:
            real = self._judge(self._noisy(self._pack_batch(x), noise.fold(keys, _REAL_NOISE)), y)
            losses[DISCRIMINATOR] = objective.game.discriminator(real, fake)
        if GENERATOR in players:
            total = objective.game.generator(real, fake)
            for term in objective.regularisers:
                losses[term.name] = term.loss(samples, x, y)
                total += term.weight * losses[term.name]
            losses[GENERATOR] = total
        return {"samples": samples, **{name: ops.mean(loss) for name, loss in losses.items()}}

    def _generate(self, y: Tensor, keys: Tensor, count: int, training: bool) -> Tensor:
        keys = noise.fold(keys, _LATENT)
        return self.latent.generate_each(self.generator, y, keys, count, training)

    def _judge(self, packs: Tensor, y: Tensor) -> Tensor:
        inputs = [packs, self._pack_batch(y)] if self.objective.conditional else packs
        logits = self.discriminator(inputs, training=True)
        return ops.reshape(ops.cast(logits, "float32"), (ops.shape(packs)[0], -1))

    def _pack_fakes(self, samples: Tensor) -> Tensor:
        """Fakes in a pack share y, unless the discriminator sees y and could tell them by that."""
        if self.objective.conditional:
            return self._pack_batch(samples[0])
        return ops.concatenate(ops.unstack(samples)[: self.pack], axis=-1)

    def _pack_batch(self, images: Tensor) -> Tensor:
        """Stacks each image with the next ones of its batch, which are unrelated to it."""
        others = [ops.roll(images, -shift, axis=0) for shift in range(1, self.pack)]
        return ops.concatenate([images, *others], axis=-1)

    def _noisy(self, packs: Tensor, keys: Tensor) -> Tensor:
        if not self.input_noise:
            return packs
        return packs + self.input_noise * noise.normal(keys, ops.shape(packs)[1:])

    def _penalised(
        self, gradients: list[Tensor], x: Tensor, samples: Tensor, y: Tensor
    ) -> list[Tensor]:
        """The discriminator's gradients, with its penalty's added on the steps when it is due."""
        penalty = self.objective.penalty
        assert penalty
        real, fake = self._pack_batch(x), self._pack_fakes(samples)

        def with_penalty() -> list[Tensor]:
            _, extra = backend.weight_gradients(
                lambda: {"penalty": ops.mean(penalty(partial(self._judge, y=y), real, fake))},
                {"penalty": self.discriminator.trainable_weights},
            )
            return [a + b for a, b in zip(gradients, extra["penalty"], strict=True)]

        due = ops.equal(self.discriminator_optimizer.iterations % penalty.interval, 0)
        return ops.cond(due, with_penalty, lambda: gradients)

    def _track_mse(self, samples: Tensor, y: Tensor) -> None:
        errors = regularisers.constraint(samples, None, y, reduction="mean")
        self.mse.update_state(errors, ops.sum(known(y), axis=(1, 2, 3)))

    def _keys(self, x: Tensor, step: Tensor) -> Tensor:
        return noise.fold(noise.keys_of(self.seed, ops.arange(ops.shape(x)[0])), step)

    def _unpack(self, data: Any) -> tuple[Tensor, list[Any]]:
        """The images, and for each turn a function from keys to its maps."""
        x, given, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        if sample_weight is not None:
            raise InputError("A batch is x, (x, y) or (x, (y, y′)). It takes no sample weights.")
        shape = self.generator.inputs[0].shape
        x = checked_images(x, shape, "x")
        if given is None:
            return x, [lambda keys: self.measurement.draw(x, noise.fold(keys, _MAP))] * 2
        pair = given if isinstance(given, Sequence) else (given, given)
        return x, [lambda keys, y=y: checked_images(y, x.shape, "y") for y in pair]
