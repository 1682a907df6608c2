"""Random shapes, indices, windows and graphs, against NumPy and finite differences."""

import math
import operator

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gradiator as gr
from gradiator import Val
from gradiator.nn import functional as F
from tests.engine.cases import normal
from tests.engine.support import WAYS, check


@pytest.fixture
def for_all(device):
    """Runs a property at once. Every new shape is a new shader, so wgpu gets fewer examples."""
    return lambda test: settings(max_examples=120 if device == "numpy" else 10)(test)()


def shapes(min_dims=0, min_side=0):
    return hnp.array_shapes(min_dims=min_dims, max_dims=3, min_side=min_side, max_side=3)


def filled(shape, kind, seed=0):
    numbers = normal(*shape, seed=seed)
    return np.asarray({"f": numbers, "i": (4 * numbers).astype(int), "b": numbers > 0}[kind])


KINDS = st.sampled_from("ffib")


def test_broadcasting_and_promotion(device, for_all):
    functions = [
        (operator.add, np.add), (operator.sub, np.subtract), (operator.mul, np.multiply),
        (gr.maximum, np.maximum), (operator.lt, np.less), (operator.ne, np.not_equal),
    ]  # fmt: skip

    @for_all
    @given(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3), st.data())
    def _(drawn, data):
        a, b = (filled(shape, data.draw(KINDS), seed) for seed, shape in enumerate(drawn.input_shapes))
        ours, theirs = data.draw(st.sampled_from(functions))
        check(ours, [a, b], device, theirs(a * 1, b * 1))


def test_reductions(device, for_all):
    @for_all
    @given(shapes(), KINDS, st.sampled_from(["sum", "mean", "amax", "amin", "any", "all"]), st.booleans(), st.data())
    def _(shape, kind, name, keep, data):
        axes, x = data.draw(st.none() | hnp.valid_tuple_axes(len(shape))), filled(shape, kind)
        assume(axes != () and (x.size or name in ("sum", "any", "all")))
        check(lambda x: getattr(x, name)(axes, keep), [x], device, getattr(np, name)(x * 1, axis=axes, keepdims=keep))


def test_basic_indexing(device, for_all):
    @for_all
    @given(shapes(), KINDS, st.data())
    def _(shape, kind, data):
        x, key = filled(shape, kind), data.draw(hnp.basic_indices(shape, allow_newaxis=True))
        check(lambda x: x[key], [x], device, x[key])


@st.composite
def mixed_keys(draw, shape):
    """Arrays, lists, masks, numbers and slices, with a None or a `...` somewhere among them."""
    key, picks = [], draw(st.sampled_from([(1,), (2,), (2, 1), (0,)]))
    for length in shape:
        numbers = st.integers(-length, length - 1)
        arrays = hnp.arrays(int, st.sampled_from([picks, picks[-1:], ()]), elements=numbers)
        key.append(draw(arrays | arrays.map(np.ndarray.tolist) | st.slices(length) | hnp.arrays(bool, length)))
    for extra in draw(st.sets(st.sampled_from([0, 1]))):
        key.insert(draw(st.integers(0, len(key))), (None, ...)[extra])
    return tuple(key)


def test_indexing_by_arrays_and_masks(device, for_all):
    @for_all
    @given(shapes(min_dims=2, min_side=1), st.data())
    def _(shape, data):
        x = normal(*shape)
        masks = hnp.arrays(bool, st.sampled_from([shape, shape[:-1]]))
        key = data.draw(mixed_keys(shape) | mixed_keys(shape[1:]).map(lambda rest: (slice(None), *rest)) | masks)
        try:
            expected = x[key]
        except IndexError:
            for way in WAYS:
                with pytest.raises(gr.ShapeError):
                    way(lambda x: x[key], [x], device)
        else:
            check(lambda x: x[key], [x], device, expected)


def test_an_empty_ellipsis_still_separates_index_arrays():
    x, key = normal(2, 3, 4), (slice(None), [0, 1, 2], ..., [3, 1, 0])
    check(lambda x: x[key], [x], "numpy", x[key])


def test_joining_and_splitting(device, for_all):
    @for_all
    @given(shapes(min_dims=1), st.lists(st.integers(0, 2), min_size=1, max_size=6), KINDS, st.data())
    def _(shape, sizes, kind, data):
        axis = data.draw(st.integers(0, len(shape) - 1))
        parts = [filled((*shape[:axis], size, *shape[axis + 1 :]), kind, seed) for seed, size in enumerate(sizes)]
        check(
            lambda *parts: gr.cat(gr.cat(parts, axis).split(sizes, axis)[::-1], axis - len(shape)),
            parts,
            device,
            np.concatenate(parts[::-1], axis),
        )


def test_matmul(device, for_all):
    @for_all
    @given(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, min_side=0, max_side=3))
    def _(drawn):
        a, b = (normal(*shape, seed=seed) for seed, shape in enumerate(drawn.input_shapes))
        check(operator.matmul, [a, b], device, a @ b)


def pairs(lowest, highest):
    return st.tuples(*[st.integers(lowest, highest)] * 2)


def windows(images, kernel, stride, padding, fill):
    """[batch, channel, down, across, kernel row, kernel column]"""
    padded = np.pad(images, [(0, 0), (0, 0), *zip(padding, padding, strict=True)], constant_values=fill)
    assume(all(np.less_equal(kernel, padded.shape[2:])))
    return np.lib.stride_tricks.sliding_window_view(padded, kernel, (2, 3))[:, :, :: stride[0], :: stride[1]]


def test_convolution_geometry(device, for_all):
    @for_all
    @given(st.sampled_from([2, 1, 0]), pairs(1, 2), st.integers(1, 2), pairs(1, 4), *[pairs(1, 3)] * 2, pairs(0, 2))
    def _(batch, per_group, groups, size, kernel, stride, padding):
        ins, outs = per_group
        x, weight = normal(batch, ins * groups, *size), normal(outs * groups, ins, *kernel, seed=1)
        patches = np.split(windows(x, kernel, stride, padding, 0), groups, 1)
        results = [
            np.einsum("ncyxij,ocij->noyx", *both) for both in zip(patches, np.split(weight, groups), strict=True)
        ]
        check(lambda x, w: F.conv2d(x, w, None, stride, padding, 1, groups), [x, weight], device, np.hstack(results))


def test_pool_geometry(device, for_all):
    pools = [(F.max_pool2d, np.max, -math.inf), (F.avg_pool2d, np.mean, 0)]

    @for_all
    @given(st.sampled_from(pools), st.sampled_from([2, 1, 0]), pairs(1, 5), pairs(1, 4), pairs(1, 3), pairs(0, 2))
    def _(pool, batch, size, kernel, stride, padding):
        (ours, combine, fill), x = pool, normal(batch, 2, *size)
        padding = tuple(min(border, side // 2) for border, side in zip(padding, kernel, strict=True))
        expected = combine(windows(x, kernel, stride, padding, fill), (-2, -1))
        check(lambda x: ours(x, kernel, stride, padding), [x], device, expected)


# Each maps two square matrices to a third of moderate size, so that any chain of them makes sense.
MOVES = [
    lambda a, b: a + b,
    lambda a, b: a - b[0] / 3,
    lambda a, b: a * b.tanh(),
    lambda a, b: a / (1 + b**2),
    lambda a, b: (a @ b.T).sin(),
    lambda a, b: a.T,
    lambda a, b: a[::-1, ::-1].reshape(-1).reshape(b.shape),
    lambda a, b: a.relu() + b.sigmoid(),
    lambda a, b: a.softmax(0) - b.log_softmax(1),
    lambda a, b: a.mean(1, keepdim=True).expand(b.shape),
    lambda a, b: b - a.amax(0) + b.sum() / 9,
    lambda a, b: gr.where(a > 0.1, a.gelu(), b.silu()),
    lambda a, b: gr.cat([a[1:], b[:1]]),
    lambda a, b: a[[-1] * len(a)] + F.one_hot((b > 0.1).long().amax(1) * 0, len(a)),
    lambda a, b: F.avg_pool2d(a[None, None], 3, 1, 1)[0, 0],
    lambda a, b: F.layer_norm(a, a.shape[-1:], eps=0.1) * Val(0.5),
]


def test_random_graphs(device, for_all):
    moves = st.tuples(st.sampled_from(range(len(MOVES))), st.integers(1, 3), st.integers(1, 12))

    @for_all
    @given(st.sampled_from([3] if device == "wgpu" else [3, 1, 2]), st.lists(moves, min_size=4, max_size=12))
    def _(side, program):
        def graph(*inputs):
            nodes = list(inputs)
            for move, first, second in program:
                nodes.append(MOVES[move](nodes[-first % len(nodes)], nodes[-second % len(nodes)]))
            return nodes[-1] + nodes[len(nodes) // 2]

        check(graph, [normal(side, side), normal(side, side, seed=1)], device, tolerance=1e-4)
