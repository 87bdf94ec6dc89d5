"""The training step, for every objective: Algorithms 1 and 2 of Ruffino et al."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.base.maps import constraint_map, known
from keras_pcgan.base.measurement import with_defaults
from keras_pcgan.base.saving import describe, rebuild
from keras_pcgan.checks import checked_images
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.guides.guidance import Guidance
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import MEASUREMENTS, Measurement, Pixels
from keras_pcgan.networks.fast import accelerated
from keras_pcgan.objectives import OBJECTIVES, Objective, Options, regularisers
from keras_pcgan.objectives.objective import DiscriminatorInputs, pack_inputs
from keras_pcgan.objectives.posterior import tuned_beta

# Callbacks such as TerminateOnNaN watch the log called "loss".
GENERATOR, DISCRIMINATOR = "loss", "discriminator_loss"

# A key is folded with one of these numbers, so that each use of it draws its own random values.
_MAP, _LATENT, _REAL_NOISE, _FAKE_NOISE, _ORDER, _PENALTY = range(6)


def authors_adam(learning_rate: float = 2e-4, **options: Any) -> keras.Optimizer:
    return keras.optimizers.Adam(learning_rate, beta_1=0.5, **options)


def _zero_in_gaps(x: Tensor) -> Tensor:
    """Returns x with 0 in place of NaN, and nowhere else, so that `known(x)` marks its cells."""
    return constraint_map(x, ops.logical_not(ops.isnan(x)))


def _with_loss_scaling(optimizer: keras.Optimizer) -> keras.Optimizer:
    is_scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
    return optimizer if is_scaled else keras.optimizers.LossScaleOptimizer(optimizer)


def _uses_float16(layer: keras.Layer) -> bool:
    return layer.compute_dtype == "float16" or any(map(_uses_float16, getattr(layer, "layers", ())))


@keras.saving.register_keras_serializable("keras_pcgan")
class PCGAN(keras.Model):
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

    def step(
        self, x: Tensor, maps: Sequence[Tensor] = (), guidance: Guidance | None = None
    ) -> dict[str, Tensor]:
        """Updates both networks on the images x, which it does not check.

        `maps` are two y: one for the discriminator's update, and one for the generator's. By
        default, each is measured on x. Cells where x is NaN are gaps, which no loss sees.
        """
        keys = self._keys(x, self.generator_optimizer.iterations)
        together = self.objective.simultaneous
        turns = [(DISCRIMINATOR, GENERATOR)] if together else [(DISCRIMINATOR,), (GENERATOR,)]
        logs: dict[str, Tensor] = {}
        for turn, networks in enumerate(turns):
            turn_keys = noise.fold(keys, turn)
            y = maps[turn] if maps else self.measured(x, noise.fold(turn_keys, _MAP))
            y = guidance.unless_free(y) if guidance else y
            logs |= self._update(networks, x, y, turn_keys, guidance)
        return logs

    def measured(self, x: Tensor, keys: Tensor) -> Tensor:
        """Draws the measurement y of each image of x. Nothing is known in a gap."""
        x = _zero_in_gaps(x)
        return self.measurement.draw(x, keys) * known(x)

    def tune_beta(self, excess_db: float) -> None:
        """Adjusts β, the weight of rcGAN's reward for spread, given an evaluation's `spread_db`.

        That is by how many dB E_8 / E_1 exceeds 9/16. E_P is the error of the mean of P samples.
        """
        self.beta.assign(tuned_beta(float(self.beta.numpy()), self.objective.samples, excess_db))

    def _update(
        self, networks: Sequence[str], x: Tensor, y: Tensor, keys: Tensor, guidance: Guidance | None
    ) -> dict[str, Tensor]:
        weights = {
            DISCRIMINATOR: self.discriminator.trainable_weights,
            GENERATOR: self.generator.trainable_weights,
        }
        optimizers = {
            DISCRIMINATOR: self.discriminator_optimizer,
            GENERATOR: self.generator_optimizer,
        }
        # Small gradients vanish in float16, so an optimiser may ask for a multiple of its loss.
        scales = {name: optimizers[name].scale_loss(1.0) for name in networks}

        def scaled_losses() -> dict[str, Any]:
            logs = self._forward(networks, x, y, keys, guidance)
            return {"logs": logs, **{name: scales[name] * logs[name] for name in networks}}

        results, gradients = backend.weight_gradients(
            scaled_losses,
            {name: weights[name] for name in networks},
            reads=self.variables,
            updates=super().non_trainable_variables,
        )
        logs = results["logs"]
        inputs = logs.pop("inputs")
        if DISCRIMINATOR in networks and self.objective.penalty:
            gradients[DISCRIMINATOR] = self._penalised(gradients[DISCRIMINATOR], inputs, keys)
        _, replicas = backend.replica()
        for name in networks:  # An optimiser adds up the replicas' gradients.
            shares = [g / replicas for g in gradients[name]] if replicas > 1 else gradients[name]
            backend.apply_gradients(optimizers[name], shares, weights[name])
        return logs

    def _forward(
        self, networks: Sequence[str], x: Tensor, y: Tensor, keys: Tensor, guidance: Guidance | None
    ) -> dict[str, Any]:
        """One forward pass gives the losses of `networks`, and the discriminator's inputs."""
        objective, x = self.objective, _zero_in_gaps(x)
        guides = guidance and guidance.for_generator(self.generator, self.latent.strides)
        samples = self._generate(y, keys, objective.samples_drawn(self.pack), True, guides)
        # Samples get the real images' gaps, so that those cannot tell the two apart. A map from
        # another image may have known pixels there, which must still count.
        samples *= ops.maximum(known(x), known(y))
        packs = pack_inputs(objective, self.pack, samples, x, y, noise.fold(keys, _ORDER))
        inputs = DiscriminatorInputs(
            *packs[:3], guidance and guidance.for_critic(self.discriminator)
        )
        fake = self._logits(inputs, self._noisy(inputs.fake, noise.fold(keys, _FAKE_NOISE)))
        losses, real = {}, None
        if DISCRIMINATOR in networks:
            real = self._logits(inputs, self._noisy(inputs.real, noise.fold(keys, _REAL_NOISE)))
            losses[DISCRIMINATOR] = objective.game.discriminator(real, fake)
        if GENERATOR in networks:
            adversarial = objective.game.generator(real, fake)
            losses |= self._generator_losses(adversarial, samples, x, y, guidance)
        return {"inputs": inputs, **{name: ops.mean(loss) for name, loss in losses.items()}}

    def _generator_losses(
        self,
        adversarial: Tensor,
        samples: Tensor,
        x: Tensor,
        y: Tensor,
        guidance: Guidance | None = None,
    ) -> dict[str, Tensor]:
        objective, losses = self.objective, {}
        total = objective.game_weight * adversarial
        if objective.game_per_value:
            total *= ops.rsqrt(ops.cast(ops.size(x[0]), "float32"))
        for term in objective.regularisers:
            losses[term.name] = term.loss(samples, x, y)
            if guidance:  # A free example has no truth to compare with.
                losses[term.name] = guidance.unless_free(losses[term.name])
            total += term.weight * losses[term.name]
        if guidance:
            losses["guide"] = guidance.loss(samples, known(x))
            total += objective.guide_weight * losses["guide"]
        if objective.reward:
            losses[objective.reward.name] = objective.reward.loss(samples, x, y)
            total -= self.beta * losses[objective.reward.name]
        if not objective.posterior:
            losses["mse"] = regularisers.constraint(samples, x, y, reduction="mean")
        return {GENERATOR: total, **losses}

    def _generate(
        self, y: Tensor, keys: Tensor, count: int, training: bool, guides: Tensor | None = None
    ) -> Tensor:
        keys = noise.fold(keys, _LATENT)
        samples = self.latent.generate_each(self.generator, y, keys, count, training, guides)
        if not self.objective.posterior:
            return samples
        return ops.stack([self.measurement.put_back(each, y) for each in ops.unstack(samples)])

    def _logits(self, beside: DiscriminatorInputs, images: Tensor) -> Tensor:
        inputs = images if beside.y is None else [images, beside.y]
        logits = accelerated(self.discriminator, beside.guides)(inputs, training=True)
        return ops.reshape(ops.cast(logits, "float32"), (ops.shape(images)[0], -1))

    def _noisy(self, images: Tensor, keys: Tensor) -> Tensor:
        if not self.input_noise:
            return images
        return images + self.input_noise * noise.normal(keys, ops.shape(images)[1:])

    def _penalised(
        self, gradients: list[Tensor], inputs: DiscriminatorInputs, keys: Tensor
    ) -> list[Tensor]:
        """Returns the discriminator's gradients, plus those of its penalty when that is due."""
        penalty, keys = self.objective.penalty, noise.fold(keys, _PENALTY)
        assert penalty
        critic = partial(self._logits, inputs)
        scale = self.discriminator_optimizer.scale_loss(1.0)

        def of_penalty() -> list[Tensor]:
            _, extra = backend.weight_gradients(
                lambda: {
                    "penalty": scale * ops.mean(penalty(critic, inputs.real, inputs.fake, keys))
                },
                {"penalty": self.discriminator.trainable_weights},
                reads=self.discriminator.variables,
            )
            return extra["penalty"]

        if penalty.interval == 1:
            extra = of_penalty()
        else:
            due = ops.equal(self.discriminator_optimizer.iterations % penalty.interval, 0)
            extra = ops.cond(due, of_penalty, lambda: [ops.zeros(x.shape) for x in gradients])
        # The sum must stay outside the branch. Inside it, TensorFlow gives a large graph a
        # temporary variable that is freed only when the penalty is due. The next step fails.
        return [a + b for a, b in zip(gradients, extra, strict=True)]

    def _keys(self, x: Tensor, step: Tensor) -> Tensor:
        """Returns a random key for each example, from its place in the batch of all devices."""
        count, (index, _) = ops.shape(x)[0], backend.replica()
        return noise.fold(noise.keys_of(self.seed, index * count + ops.arange(count)), step)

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

    def _test_losses(self, x: Tensor, maps: Sequence[Tensor]) -> dict[str, Tensor]:
        """The generator's losses that need no discriminator."""
        keys = self._keys(x, 0)
        y = maps[0] if maps else self.measurement.draw(x, noise.fold(keys, _MAP))
        samples = self._generate(y, keys, self.objective.samples, training=False)
        losses = self._generator_losses(0.0, samples, _zero_in_gaps(x), y)
        del losses[GENERATOR]
        return losses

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
