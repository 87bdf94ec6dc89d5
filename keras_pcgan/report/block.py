"""Drawing a volume as a block, seen from above its south-east corner."""

import numpy as np
from PIL import Image

from keras_pcgan.grid import Grid
from keras_pcgan.metrics.windows import Stack
from keras_pcgan.report.colours import Palette
from keras_pcgan.report.page import Picture, encode_png

_WIDTH = 480
# On the page, a step to the north goes this far to the right and up.
_NORTH = np.array([0.45, -0.4])
# A block's height is kept between these shares of its longer side, so that thin beds show.
_HEIGHTS = (0.3, 1.0)


def block_picture(
    volumes: Stack, number: int, grid: Grid, palette: Palette, caption: str
) -> Picture:
    """Draws the top, south and east faces of one of the `volumes`."""
    sides = np.multiply(grid.shape, grid.spacing) / max(np.multiply(grid.shape, grid.spacing)[:2])
    lengths = _WIDTH * np.array([*sides[:2].clip(0.2), sides[2].clip(*_HEIGHTS)])
    east, north, down = lengths[:, None] * [(1, 0), _NORTH, (0, 1)]
    corner = np.array([0, -north[1]])  # This is the top south-west corner.
    faces = (
        (np.s_[0, :, :], corner + north, east, -north, 1.0),
        (np.s_[:, -1, :], corner, east, down, 0.88),
        (np.s_[:, :, -1], corner + east + north, -north, down, 0.72),
    )
    size = tuple(np.ceil(east + np.abs(north) + down).astype(int).tolist())
    page = Image.new("RGBA", size, "white")
    for index, start, across, along, light in faces:
        colours = palette.paint(volumes[number, *index]) * light
        face = Image.fromarray(colours.astype(np.uint8)).convert("RGBA")
        to_face = np.linalg.inv(np.column_stack([across / face.width, along / face.height]))
        matrix = np.column_stack([to_face, -to_face @ start])
        page.alpha_composite(face.transform(size, Image.Transform.AFFINE, matrix.ravel().tolist()))
    return Picture(encode_png(np.asarray(page)[..., :3]), caption)
