"""`PCGAN`, which makes the training step a model that Keras can compile, fit and save."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.base.measurement import with_defaults
from keras_pcgan.base.saving import describe, rebuild
from keras_pcgan.checks import checked_images
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import MEASUREMENTS, Measurement, Pixels
from keras_pcgan.objectives import OBJECTIVES, Objective, Options
from keras_pcgan.step import DISCRIMINATOR, GENERATOR, AdversarialModel


def authors_adam(learning_rate: float = 2e-4, **options: Any) -> keras.Optimizer:
    return keras.optimizers.Adam(learning_rate, beta_1=0.5, **options)


def _with_loss_scaling(optimizer: keras.Optimizer) -> keras.Optimizer:
    is_scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
    return optimizer if is_scaled else keras.optimizers.LossScaleOptimizer(optimizer)


def _uses_float16(layer: keras.Layer) -> bool:
    return layer.compute_dtype == "float16" or any(map(_uses_float16, getattr(layer, "layers", ())))


@keras.saving.register_keras_serializable("keras_pcgan")
class PCGAN(AdversarialModel):
    """A generator and a discriminator that train together under `compile` and `fit`.

    A batch takes one of three forms. It is images x [B, H, W, C] in [−1, 1], from which the
    measurement draws the maps y of known values. Or it is (x, y), with maps of your own that are 0
    where unknown. Or it is (x, (y, y′)), where y′ is used for the generator's update.

    Args:
        generator: a functional model from [y, z] to an image in [−1, 1].
        discriminator: a model from x, or [x, y] under a conditional objective, to logits. It takes
            `pack` images at once, or twice that under "adler", stacked along the channels.
        objective: a name in `OBJECTIVES`, or an `Objective`.
        constraint_weight: λ, the weight of the error at known pixels. `constraint_loss` is "l2" or
            "l1". `constraint_reduction` is "sum" (Ruffino's Eq. 13) or "mean" (per known value).
        samples: rcGAN's P, how many samples are averaged to compare with the real image.
        game_weight: the weight of the generator's adversarial loss, if not the objective's own.
        loss_weights: the weights of a built-in objective's other losses, by name.
        pack: how many images the discriminator sees at once (PacGAN).
        input_noise: the deviation of the Gaussian noise on the discriminator's images.
        z_law: "uniform", in [−1, 1], or "normal". By default, the distribution that a loaded or
            trained generator has learnt on, and otherwise uniform.
        seed: with the step and the place in the batch, it decides every random number.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        objective: str | Objective = "pixelwise",
        *,
        measurement: Measurement | None = None,
        constraint_weight: float | None = None,
        constraint_loss: str = "l2",
        constraint_reduction: str = "sum",
        samples: int = 2,
        game_weight: float | None = None,
        loss_weights: dict[str, float] | None = None,
        pack: int = 1,
        input_noise: float = 0.0,
        z_law: str | None = None,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.generator, self.discriminator = generator, discriminator
        self.measurement = with_defaults(measurement or Pixels())
        self.latent = Latent.of(generator, z_law)
        self.options = Options(
            constraint_weight,
            constraint_loss,
            constraint_reduction,
            samples,
            self.measurement.facies,
            dict(loss_weights or {}),
        )
        self.objective_name = objective if isinstance(objective, str) else None
        if isinstance(objective, str):
            objective = look_up(OBJECTIVES, objective, "objective")(self.options)
        if game_weight is not None:
            objective = replace(objective, game_weight=game_weight)
        self.objective = objective
        self.pack, self.input_noise, self.seed = pack, input_noise, seed
        objective.check_discriminator(discriminator, generator.output.shape[-1], pack)
        if not (objective.posterior or self.measurement.pixelwise):
            raise InputError("This measurement has no known pixels. Use rcgan or a baseline of it.")
        names = [GENERATOR, DISCRIMINATOR, *(term.name for term in objective.regularisers)]
        if objective.reward:
            start = keras.initializers.Constant(objective.reward.weight)
            self.beta = self.add_weight((), start, trainable=False, name="beta")
            names.append(objective.reward.name)
        if not objective.posterior:
            names.append("mse")
        self.means = {name: keras.metrics.Mean(name=name) for name in names}
        self.built = True

    def compile(
        self,
        generator_optimizer: keras.Optimizer | None = None,
        discriminator_optimizer: keras.Optimizer | None = None,
        auto_scale_loss: bool = True,
        **kwargs: Any,
    ) -> None:
        """Each optimiser defaults to `authors_adam()`. Callbacks see only the generator's.

        If a layer computes in float16, `auto_scale_loss` wraps both in a `LossScaleOptimizer`.
        """
        given = (generator_optimizer, discriminator_optimizer)
        optimizers = [keras.optimizers.get(each or authors_adam()) for each in given]
        if auto_scale_loss and _uses_float16(self):
            optimizers = list(map(_with_loss_scaling, optimizers))
        super().compile(optimizer=optimizers[0], auto_scale_loss=False, **kwargs)
        self.discriminator_optimizer = optimizers[1]
        self.generator_optimizer.build(self.generator.trainable_weights)
        self.discriminator_optimizer.build(self.discriminator.trainable_weights)

    # The methods below are those that Keras requires of a model.

    def call(self, inputs: Sequence[Tensor], training: bool = False) -> Tensor:
        """G(y, z) for the `inputs` [y, z]. `predict` runs this."""
        if not isinstance(inputs, Sequence) or len(inputs) != 2:
            raise InputError(
                "A PCGAN takes [y, z]: the maps of known pixels, and the noise. To have z drawn "
                "for you, use keras_pcgan.Model(gan.generator).sample(observed, count)."
            )
        shape = self.generator.inputs[0].shape
        y = checked_images(inputs[0], shape, "y", self.measurement.pixelwise)
        z = self.latent.checked(ops.cast(inputs[1], "float32"), y)
        generate = partial(self.latent.generate, self.generator, training=training)
        return backend.with_xla(self, generate)(y, z)

    def make_train_function(self, force: bool = False) -> Any:
        with backend.without_xla(self):
            return super().make_train_function(force)

    def make_test_function(self, force: bool = False) -> Any:
        with backend.without_xla(self):
            return super().make_test_function(force)

    def make_predict_function(self, force: bool = False) -> Any:
        with backend.without_xla(self):
            return super().make_predict_function(force)

    @backend.fit_step
    def train_step(self, data: Any) -> dict[str, Tensor]:
        return self._averaged(backend.with_xla(self, self.step)(*self._checked(data)))

    @backend.fit_step
    def test_step(self, data: Any) -> dict[str, Tensor]:
        return self._averaged(backend.with_xla(self, self._test_losses)(*self._checked(data)))

    def _checked(self, data: Any) -> tuple[Tensor, Sequence[Tensor]]:
        """Returns the images of a batch that `fit` was given, and its two maps if it has any."""
        shape, bounded = self.generator.inputs[0].shape, self.measurement.pixelwise
        x, given, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        if sample_weight is not None:
            raise InputError("A batch is x, (x, y) or (x, (y, y′)). It takes no sample weights.")
        x = checked_images(x, shape, "x", bounded)
        if given is None:
            return x, []
        pair = given if isinstance(given, Sequence) else (given, given)
        return x, [checked_images(y, x.shape, "y", bounded) for y in pair]

    def _averaged(self, logs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: self.means[name](value) for name, value in logs.items()}

    @property
    def generator_optimizer(self) -> keras.Optimizer:
        return self.optimizer

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(self.means.values())

    @property
    def non_trainable_variables(self) -> list[keras.Variable]:
        """Also lists the discriminator's optimiser, as JAX's `fit` carries only one optimiser."""
        other = self.discriminator_optimizer.variables if self.compiled else []
        return [*super().non_trainable_variables, *other]

    def get_config(self) -> dict[str, Any]:
        if self.objective_name is None:
            raise InputError("An Objective of your own cannot be saved. Use save_weights.")
        return {
            "generator": keras.saving.serialize_keras_object(self.generator),
            "discriminator": keras.saving.serialize_keras_object(self.discriminator),
            "objective": self.objective_name,
            "measurement": describe(MEASUREMENTS, self.measurement),
            **{name: value for name, value in asdict(self.options).items() if name != "facies"},
            "game_weight": self.objective.game_weight,
            "pack": self.pack,
            "input_noise": self.input_noise,
            "z_law": self.latent.law,
            "seed": self.seed,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> PCGAN:
        config = keras.saving.deserialize_keras_object(config)
        measurement = rebuild(MEASUREMENTS, config.pop("measurement"), "measurement")
        return cls(measurement=measurement, **config)

    def get_compile_config(self) -> dict[str, Any]:
        names = ("generator_optimizer", "discriminator_optimizer")
        return {name: keras.optimizers.serialize(getattr(self, name)) for name in names}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
