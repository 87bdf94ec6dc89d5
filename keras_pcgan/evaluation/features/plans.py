"""The sizes of the feature networks, from which their cost follows without building them."""

from collections.abc import Sequence

# The widths of the 3 × 3 convolutions in each stage. Images halve from one stage to the next.
CLASSIFIER_STAGES = ((16,), (32,), (64,))
VGG_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))

CLASSIFIER_FEATURES = 64
INCEPTION_FEATURES = 2048
INCEPTION_SIDE = 299


def classifier_shape(height: int, width: int) -> tuple[int, int]:
    """Three poolings need 8 pixels, and more than 64 would leave a short training too few steps."""
    return min(max(height, 8), 64), min(max(width, 8), 64)


def vgg_shape(height: int, width: int, smallest_side: int = 32) -> tuple[int, int]:
    """The images' own size, scaled up if need be. At 32, the last stage has 2 × 2 positions."""
    scale = max(1, smallest_side / min(height, width))
    return round(height * scale), round(width * scale)


def classifier_flops(height: int, width: int) -> float:
    return _flops(CLASSIFIER_STAGES, *classifier_shape(height, width))


def vgg_flops(height: int, width: int) -> float:
    return _flops(VGG_STAGES, *vgg_shape(height, width))


def inception_flops(height: int, width: int) -> float:
    """Every image is resized to 299 × 299."""
    return 11.4e9


def _flops(stages: Sequence[Sequence[int]], height: int, width: int) -> float:
    total, channels = 0, 3
    for depth, stage in enumerate(stages):
        for filters in stage:
            total += 2 * 9 * channels * filters * (height >> depth) * (width >> depth)
            channels = filters
    return total
