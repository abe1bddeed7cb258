"""Each kernel against a plain reference."""

import cv2
import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alight import _core

settings.register_profile("alone", derandomize=True, deadline=None, database=None)  # test_builds runs it so
settings.load_profile("alone")
sides, seeds = st.integers(1, 90), st.integers(0, 2**32 - 1)
LAYOUTS = [
    lambda a: a,
    lambda a: a[::-1],
    lambda a: a[:, ::-1],
    lambda a: a[..., ::-1],
    lambda a: a[::2, 1:],
    np.asfortranarray,
]


def resized(picture, size):
    """One axis at a time, since OpenCV averages areas only when both shrink."""
    picture = np.ascontiguousarray(picture, np.float32)
    for step in ((size[0], picture.shape[0]), size):
        shrinks = step[0] * step[1] < picture.shape[0] * picture.shape[1]
        picture = cv2.resize(picture, step, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    return picture


@given(
    sides,
    sides,
    sides,
    sides,
    st.sampled_from(LAYOUTS),
    st.sampled_from([np.float32, np.int8, np.uint8]),
    st.booleans(),
    seeds,
)
def test_letterbox(width, height, inner_width, inner_height, layout, dtype, swap, seed):
    picture = layout(np.random.default_rng(seed).integers(0, 256, (height, width + 1, 3), np.uint8))
    inner, (gain, bias) = (inner_width, inner_height), (1.2, -140) if dtype == np.int8 else (1.1, -9)
    out, copy = (
        np.zeros((inner_height + 2, inner_width + 3, 3), dtype),
        np.zeros((inner_height, inner_width, 3), np.uint8),
    )
    _core.letterbox(picture, out, inner, swap, gain, bias, 114, copy)
    levels = np.full(out.shape, 114.0)
    levels[:inner_height, :inner_width] = resized(picture, inner)[..., :: -1 if swap else 1]
    expected = levels * gain + bias
    if dtype != np.float32:
        expected = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    tolerance = 1 + 0.5 * (picture.shape[0] / inner_height + 1) ** 0.5  # each row's weight is rounded to 1/256
    np.testing.assert_allclose(out, expected, atol=1.2 * tolerance)
    np.testing.assert_allclose(copy, resized(picture, inner), atol=tolerance)


@given(sides, sides, st.integers(1, 7), st.sampled_from(LAYOUTS[:4]), seeds)
def test_letterbox_at_whole_ratios(width, height, ratio, layout, seed):
    picture = layout(np.random.default_rng(seed).integers(0, 256, (height * ratio, width * ratio, 3), np.uint8))
    out, copy = np.zeros((height, width, 3), np.int8), np.zeros((height, width, 3), np.uint8)
    _core.letterbox(picture, out, (width, height), True, 0.93, -111.3, 114, copy)
    means = picture.reshape(height, ratio, width, ratio, 3).mean((1, 3))
    np.testing.assert_allclose(copy, means, atol=1.5 if ratio in (5, 7) or width < 8 else 0.51)
    np.testing.assert_allclose(out, (copy[..., ::-1] * 0.93 - 111.3).clip(-128, 127), atol=0.53)


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([np.float32, np.int8]), seeds)
def test_regions(rows, columns, dtype, seed):
    heat = np.random.default_rng(seed).integers(-60, 40, (rows + 2, columns + 1, 2)).astype(dtype)
    found = _core.regions(heat, (0.1, -0.5), rows, columns, 0.5)
    assert (np.diff(found[:, 4]) <= 0).all()
    for label in range(2):
        stats = cv2.connectedComponentsWithStats(np.uint8(heat[:rows, :columns, label] >= 0))[2][1:]
        own = found[found[:, 5] == label, :4].astype(float)
        cells = np.hstack([np.ceil(own[:, :2] - 0.5), np.floor(own[:, 2:] + 0.5)])
        assert sorted(cells.tolist()) == sorted(np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).tolist())


@given(st.integers(0, 60), seeds)
def test_the_tracker_gives_each_box_a_number_of_its_own(count, seed):
    rng, tracker = np.random.default_rng(seed), _core.Tracker(0.5, 0.2)
    corners = rng.uniform(0, 200, (count, 2))
    for step in range(6):
        corners += rng.normal(0, 3, corners.shape)
        boxes = np.column_stack([corners, corners + 15, rng.random(count), np.arange(count) % 2])
        boxes[:1, 2] += rng.choice([0, np.nan, np.inf])
        ids = tracker.update(boxes, step / 10, rng.choice([1, 0]) * np.eye(3))
        assert len(set(ids[ids > 0])) == (ids > 0).sum()
        assert (ids[boxes[:, 4] >= 0.501] > 0).all()
        assert not ids[boxes[:, 4] < 0.199].any()


def shaded(dark, lit):
    ratio = (dark + np.float32(4)) / (lit + np.float32(4))
    return (ratio.min(-1) > 0.3) & (ratio.max(-1) < 0.95) & (np.ptp(ratio, axis=-1) < 0.22)


@given(sides, sides, st.booleans(), seeds)
def test_stand_out(width, height, either_way, seed):
    picture, usual = np.random.default_rng(seed).integers(10, 240, (2, height, width, 3), np.uint8)
    outside = (np.abs(picture.astype(int) - usual) > 10 + 28).any(2)
    expected = outside & ~shaded(picture, usual) & ~(either_way & shaded(usual, picture))
    assert (_core.stand_out(picture, usual - 10, usual + 10, usual, 28.5, either_way) == expected).all()


@given(st.tuples(*[st.integers(-30, 60)] * 4))
def test_shadows(anywhere):
    picture = np.full((40, 50, 3), (60, 140, 90), np.uint8)
    picture[5:12, 5:12] //= 2
    picture[20:30, 20:30] = 20, 30, 120
    boxes = np.array([(5, 5, 12, 12), (20, 20, 30, 30), (35, 5, 45, 12), anywhere], np.int32)
    assert _core.shadows(picture, boxes, 21)[:3].tolist() == [True, False, False]


@given(sides, sides, seeds)
def test_blend(width, height, seed):
    rng = np.random.default_rng(seed)
    layers, usable = cv2.blur(rng.random((height, width, 4), np.float32), (9, 9)), rng.random((height, width)) < 0.9
    held, seen = rng.random((50, 60, 4), np.float32), rng.choice([-np.inf, 9.9, 5.0], (50, 60))
    matrix = np.eye(3) + rng.normal(0, 1, (3, 3)) * [[0.3, 0.3, 5], [0.3, 0.3, 5], [0.001, 0.001, 0]]
    before, age = held[5:45, 7:].copy(), 10 - seen[5:45, 7:]
    _core.blend(held[5:45, 7:], seen[5:45, 7:], layers, usable, matrix, 10, 0.4, 0.5, 20)
    shown = seen[5:45, 7:] == 10
    nearest = cv2.warpPerspective(np.uint8(usable), matrix, (53, 40), flags=cv2.WARP_INVERSE_MAP)
    assert (shown == nearest).mean() > 0.99
    fresh = cv2.warpPerspective(layers, matrix, (53, 40), None, cv2.WARP_INVERSE_MAP | 1, cv2.BORDER_REPLICATE)
    share = np.minimum(age[..., None] / 0.5, [0.5, 0.5, 0.5, 0.25])
    gain = np.where(age[..., None] > 20, 1, share * [0.4, 0.4, 0.4, 1])
    np.testing.assert_allclose(held[5:45, 7:], before + gain * shown[..., None] * (fresh - before), atol=0.02)
    assert (seen == 10).sum() == shown.sum()


@given(st.integers(0, 40), st.integers(0, 40), seeds)
def test_to_segments(count, segments, seed):
    rng = np.random.default_rng(seed)
    points, (starts, ends) = rng.normal(0, 9, (count, 2)), rng.normal(0, 9, (2, segments, 2))
    ends[:1] = starts[:1]
    nearest = np.linalg.norm(points[:, None, None] - np.linspace(starts, ends, 500, axis=1), axis=3).min(2)
    np.testing.assert_allclose(_core.to_segments(points, starts, ends), nearest, atol=0.07)


def test_a_region_grows_smoothly():
    for half in np.linspace(3, 4, 9):
        heat = np.float32(half - np.abs(np.indices((21, 21)) - 10).max(0))[..., None]
        np.testing.assert_allclose(_core.regions(heat, (1, 0), 21, 21, 0.5)[0, 2], 10.5 + half, atol=1e-3)


@pytest.mark.parametrize("offset", range(6))
def test_a_six_pixel_person_survives_4k(offset):
    picture, out = np.zeros((2160, 3840, 3), np.uint8), np.zeros((360, 640, 3), np.float32)
    picture[600 + offset : 606 + offset, 900 + offset : 902 + offset] = 255
    _core.letterbox(picture, out, (640, 360))
    assert out[..., 0].sum() == pytest.approx(255 * 12 / 36, rel=0.02)


def test_bad_arrays_are_refused():
    picture, out = np.zeros((8, 8, 3), np.uint8), np.zeros((4, 4, 3), np.int8)
    for arguments in (
        (picture[..., :2], out, (4, 4)),
        (picture, out, (5, 4)),
        (picture[:0], out, (4, 4)),
        (picture, out[:, ::2], (2, 2)),
    ):
        with pytest.raises((ValueError, TypeError)):
            _core.letterbox(*arguments)
    with pytest.raises(ValueError, match="finite"):
        _core.crowd_graph(np.array([[0, np.nan]]), 1)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 3), st.sampled_from([np.int8, np.float32]), seeds)
def test_decode(rows, columns, labels, dtype, seed):
    rng = np.random.default_rng(seed)
    heat, shape = (rng.integers(-128, 128, (rows, 2 * columns, n)).astype(dtype)[:, ::2] for n in (labels, 4))
    scores, raw = 1 / (1 + np.exp(-(heat - 20.0) * 0.04)), (shape + 5.0) * 0.02
    y, x, label = np.nonzero(scores >= 0.3)
    centre, half = np.column_stack([x, y]) + 0.5 + raw[y, x, :2], np.exp(raw[y, x, 2:]) / 2
    expected = np.column_stack([centre - half, centre + half, scores[y, x, label], label])
    np.testing.assert_allclose(_core.decode(heat, (0.04, 20), shape, (0.02, -5), 0.3), expected, atol=1e-4)


@given(st.integers(0, 700), st.sampled_from([0.31, 0.53, 0.77]), seeds)
def test_suppress(count, limit, seed):
    rng = np.random.default_rng(seed)
    corner, size = rng.integers(0, 150, (count, 2)), rng.integers(4, 30, (count, 2))
    scores, labels = (rng.permutation(count) + 1) / (count + 1), rng.integers(0, 2, count)
    boxes = np.column_stack([corner, corner + size, scores, labels]).astype(np.float32)
    kept = cv2.dnn.NMSBoxesBatched(np.column_stack([corner, size]).tolist(), scores.tolist(), labels.tolist(), 0, limit)
    np.testing.assert_array_equal(_core.suppress(np.asfortranarray(boxes), limit), boxes[list(kept)])


def test_suppressed_boxes_vote_by_the_square_of_their_score():
    boxes = np.array([[0, 0, 20, 20, 0.8, 0], [5, 0, 25, 20, 0.4, 0], [3, 0, 23, 20, 0.5, 1]], np.float32)
    np.testing.assert_allclose(_core.suppress(boxes, 0.5, vote=True), [[1, 0, 21, 20, 0.8, 0], boxes[2]], atol=1e-5)


@given(st.integers(0, 900), seeds)
def test_nested_boxes_are_one_thing(count, seed):
    rng = np.random.default_rng(seed)
    corner, size = rng.integers(0, 300, (count, 2)), rng.integers(4, 40, (count, 2))
    boxes = np.column_stack([corner, corner + size, np.linspace(1, 0.1, count), np.zeros(count)]).astype(np.float32)
    areas, keep = size.prod(1), np.ones(count, bool)
    for index in (index for index in range(count) if keep[index]):
        common = (np.minimum(boxes[index, 2:4], boxes[:, 2:4]) - np.maximum(corner[index], corner)).clip(0).prod(1)
        smaller, larger = np.minimum(areas[index], areas), np.maximum(areas[index], areas)
        keep[index + 1 :] &= ~((common > 0.75 * smaller) & (larger < 6 * smaller))[index + 1 :]
    np.testing.assert_array_equal(_core.suppress(boxes, 1, max_inside=0.75), boxes[keep])


def test_nothing_caps_a_crowd():
    corner = np.indices((100, 100)).reshape(2, -1).T * 5
    assert len(_core.suppress(np.column_stack([corner, corner + 4, np.ones((10_000, 2))]), 0.5)) == 10_000


@given(st.integers(0, 200), st.sampled_from([0.5, 7.5, 20.5, 300]), seeds)
def test_crowd_graph(count, radius, seed):
    points = np.random.default_rng(seed).integers(0, 100, (count, 4))[:, ::2]
    graph = networkx.from_numpy_array(
        (np.linalg.norm(points[:, None] - points, axis=2) < radius) & ~np.eye(count, dtype=bool)
    )
    degree, group, clustering = _core.crowd_graph(points, radius)
    assert degree.tolist() == [graph.degree[node] for node in range(count)]
    assert [set(np.flatnonzero(group == n)) for n in np.unique(group)] == list(networkx.connected_components(graph))
    assert clustering == pytest.approx(networkx.average_clustering(graph) if count else 0)


@given(st.integers(0, 60), seeds)
def test_associate_recovers_a_shuffle(count, seed):
    rng = np.random.default_rng(seed)
    corner = np.column_stack([np.arange(count) * 30, np.zeros(count)])
    expected, order = np.column_stack([corner, corner + 4, np.full(count, 12), np.zeros(count)]), rng.permutation(count)
    found = expected[order]
    found[:, :4] += np.tile(rng.uniform(-8, 8, (count, 2)), 2)
    assert _core.associate(expected, found, 0.3).tolist() == order.tolist()
    found[:, 5] = 1
    assert (_core.associate(expected, found, 0.3) == -1).all()
