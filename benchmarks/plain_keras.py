"""The baseline for training: the paper's layers under a textbook `train_step`, in float32.

Run in a process of its own, with the back end's default environment. Prints one line of JSON.
Usage: python -m benchmarks.plain_keras GENERATOR DISCRIMINATOR SIDE CHANNELS BATCH STEPS
"""

import json
import sys
import time

import keras
import numpy as np
from keras import ops

from keras_pcgan.latent import Latent
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS

PACK, INPUT_NOISE, DENSITY, WARM_UP = 2, 0.1, 0.005, 2


class TextbookGan(keras.Model):
    """Algorithm 2. The losses take the networks as functions, so both back ends can use them."""

    def __init__(self, generator, discriminator, z_shape):
        super().__init__()
        self.generator, self.discriminator, self.z_shape = generator, discriminator, z_shape
        self.seeds = keras.random.SeedGenerator(0)
        self.optimizers = [keras.optimizers.Adam(rate, beta_1=0.5) for rate in (4e-4, 2e-4)]
        for optimizer, network in zip(self.optimizers, (discriminator, generator), strict=True):
            optimizer.build(network.trainable_variables)
        self.built = True

    def fakes(self, generate, y):
        shape = (ops.shape(y)[0], *self.z_shape)
        return [
            generate([y, keras.random.uniform(shape, -1, 1, seed=self.seeds)]) for _ in range(PACK)
        ]

    def loss_of(self, judge, images, label):
        pack = ops.concatenate(images, -1)
        logits = judge(pack + keras.random.normal(ops.shape(pack), 0, INPUT_NOISE, seed=self.seeds))
        labels = label * ops.ones_like(logits)
        return ops.mean(ops.binary_crossentropy(labels, logits, from_logits=True))

    def discriminator_loss(self, judge, x, fakes):
        return self.loss_of(judge, [x, ops.roll(x, 1, 0)], 1) + self.loss_of(judge, fakes, 0)

    def generator_loss(self, generate, y):
        fakes = self.fakes(generate, y)
        errors = ops.square(ops.stack(fakes) - y) * ops.abs(ops.sign(y))
        return self.loss_of(self.discriminator, fakes, 1) + ops.mean(ops.sum(errors, (2, 3, 4)))

    def play(self, update, x, y):
        fakes = self.fakes(self.generator, y)
        update(self.discriminator, self.optimizers[0], self.discriminator_loss, x, fakes)
        return {"loss": update(self.generator, self.optimizers[1], self.generator_loss, y)}


class TensorFlowGan(TextbookGan):
    def train_step(self, data):
        import tensorflow as tf

        def update(network, optimizer, loss_of, *arguments):
            with tf.GradientTape() as tape:
                loss = loss_of(network, *arguments)
            weights = network.trainable_weights
            optimizer.apply(tape.gradient(loss, weights), weights)
            return loss

        return self.play(update, *data)


class JaxGan(TextbookGan):
    @property
    def non_trainable_variables(self):
        extra = [variable for optimizer in self.optimizers for variable in optimizer.variables]
        return super().non_trainable_variables + extra

    def train_step(self, state, data):
        import jax

        def update(network, optimizer, loss_of, *arguments):
            def loss_at(weights):
                return loss_of(lambda x: network.stateless_call(weights, [], x)[0], *arguments)

            seeds, weights = self.seeds.state.value, network.trainable_weights
            loss, gradients = jax.value_and_grad(loss_at)([weight.value for weight in weights])
            self.seeds.state.assign(seeds + 1)
            optimizer.apply(gradients, weights)
            return loss

        groups = self.trainable_variables, self.non_trainable_variables
        mapping = zip(groups[0] + groups[1], state[0] + state[1], strict=True)
        with keras.StatelessScope(mapping) as scope:
            logs = self.play(update, *data)
        updated = ([scope.get_current_value(variable) for variable in group] for group in groups)
        return logs, (*updated, *state[2:])


def main(generator_name, discriminator_name, side, channels, batch, steps):
    generator = GENERATORS[generator_name](channels)
    discriminator = DISCRIMINATORS[discriminator_name]((side, side, PACK * channels))
    kind = JaxGan if keras.config.backend() == "jax" else TensorFlowGan
    gan = kind(generator, discriminator, Latent.of(generator, "uniform").shape_for(side, side))
    gan.compile()
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (batch, side, side, channels)).astype("float32")
    y = x * (rng.random((batch, side, side, 1)) < DENSITY)

    ends = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda step, logs: ends.append((time.perf_counter(), logs["loss"]))
    )
    batches = ((x, y) for _ in range(WARM_UP + steps + 2))
    gan.fit(batches, steps_per_epoch=WARM_UP + steps, shuffle=False, verbose=0, callbacks=[clock])
    print(json.dumps({"seconds": (ends[-1][0] - ends[WARM_UP - 1][0]) / steps}))


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
