import numpy as np
import pytest

import gradiator as gr
from gradiator_app.predictions.strokes import image_of

SEVEN = np.array([(0, 0), (0.7, 0), (0.3, 1)])


def drawn(points, pen, data):
    return image_of((tuple(map(tuple, points)),), pen, data)


@pytest.mark.parametrize(("size", "corner"), [(0.8, 0.1), (0.2, 0.05), (0.2, 0.75)])
def test_a_digit_is_fitted_into_20_pixels_and_balanced_on_the_middle(size, corner):
    [image] = drawn(SEVEN * size + corner, size / 10, gr.load_dataset("mnist"))
    assert (image.any(1).sum(), image.min(), image.max()) == (20, 0, 1)
    for axis in (0, 1):
        assert image.sum(axis) @ np.arange(28) / image.sum() == pytest.approx(14, abs=0.5)


def test_the_drawing_takes_the_shape_and_shades_of_the_data():
    pages = np.full((5, 3, 12, 16), 2.0)
    pages[:, :, 3:9, 6:10] = -1
    data = gr.Dataset(pages, np.arange(5))
    image = drawn([(0.5, 0.5)], 0.1, data)
    assert (image.shape, image[1, 0, 0], image[1, 6, 8]) == ((3, 12, 16), 2, -1)
    assert (image_of((), 0.1, data) == 2).all()
