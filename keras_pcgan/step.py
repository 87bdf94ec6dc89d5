"""The training step, for every objective: Algorithms 1 and 2 of Ruffino et al."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.base.maps import constraint_map, known
from keras_pcgan.guides.guidance import Guidance
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import Measurement
from keras_pcgan.networks.fast import accelerated
from keras_pcgan.objectives import Objective, regularisers
from keras_pcgan.objectives.objective import DiscriminatorInputs, pack_inputs
from keras_pcgan.objectives.posterior import tuned_beta

# Callbacks such as TerminateOnNaN watch the log called "loss".
GENERATOR, DISCRIMINATOR = "loss", "discriminator_loss"

# A key is folded with one of these numbers, so that each use of it draws its own random values.
_MAP, _LATENT, _REAL_NOISE, _FAKE_NOISE, _ORDER, _PENALTY = range(6)


def _zero_in_gaps(x: Tensor) -> Tensor:
    """Returns x with 0 in place of NaN, and nowhere else, so that `known(x)` marks its cells."""
    return constraint_map(x, ops.logical_not(ops.isnan(x)))


class AdversarialModel(keras.Model):
    """The losses and the updates of two networks. `PCGAN` sets and describes these attributes."""

    generator: keras.Model
    discriminator: keras.Model
    generator_optimizer: keras.Optimizer
    discriminator_optimizer: keras.Optimizer
    objective: Objective
    measurement: Measurement
    latent: Latent
    beta: keras.Variable
    pack: int
    input_noise: float
    seed: int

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
        shown = guidance and guidance.for_critic(self.discriminator)
        inputs = DiscriminatorInputs(packs.real, packs.fake, packs.y, shown)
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
            for name, loss in guidance.losses(samples, known(x)).items():
                losses[name] = loss
                total += objective.guide_weights[name] * loss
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

    def _test_losses(self, x: Tensor, maps: Sequence[Tensor]) -> dict[str, Tensor]:
        """The generator's losses that need no discriminator."""
        keys = self._keys(x, 0)
        y = maps[0] if maps else self.measurement.draw(x, noise.fold(keys, _MAP))
        samples = self._generate(y, keys, self.objective.samples, training=False)
        losses = self._generator_losses(0.0, samples, _zero_in_gaps(x), y)
        del losses[GENERATOR]
        return losses
