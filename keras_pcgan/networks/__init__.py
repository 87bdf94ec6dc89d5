"""Generators and discriminators, as functions that return functional models."""

from collections.abc import Callable

import keras

from keras_pcgan.networks import compact, multiscale, paper_discriminators, paper_generators, rcgan

# Each takes (channels, width), and returns a model from [y, z] to an image. It also gets those of a
# run's `generator_options` for which it has a parameter.
GENERATORS: dict[str, Callable[..., keras.Model]] = {
    "dcgan": paper_generators.dcgan,
    "dcgan_masked": paper_generators.dcgan_masked,
    "unet_res_cifar": paper_generators.unet_res_cifar,
    "up_dil": paper_generators.up_dil,
    "up_encdec": paper_generators.up_encdec,
    "unet": paper_generators.unet,
    "res": paper_generators.res,
    "unet_res": paper_generators.unet_res,
    "compact": compact.generator,
    "multiscale": multiscale.generator,
    "rcgan": rcgan.generator,
}

# Each takes (shape, sees_y, width), and returns a model from x, or from [x, y], to logits. The
# shape [H, W, C] is that of a pack: the images that it sees at once, stacked along the channels.
DISCRIMINATORS: dict[str, Callable[..., keras.Model]] = {
    "dcgan": paper_discriminators.dcgan,
    "cifar": paper_discriminators.cifar,
    "celeba": paper_discriminators.celeba,
    "patchgan": paper_discriminators.patchgan,
    "compact": compact.discriminator,
    "multiscale": multiscale.discriminator,
    "rcgan": rcgan.discriminator,
}
