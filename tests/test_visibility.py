"""Blindness is regional: each fault of a picture makes its own pixels unseen, and no others."""

import cv2
import numpy as np
import pytest

from alight.perception.visibility import StaleBlocks, legible

METRES_A_PIXEL = 0.15
SPOILED = np.s_[40:, :]
INTACT = np.s_[:30, :]


def lawn(seed=0):
    return np.random.default_rng(seed).integers(90, 130, (90, 160), np.uint8)


FAULTS = {
    "decoder green": lambda part: 75,
    "glare": lambda part: 255,
    "darkness": lambda part: part // 12,
    "a smear": lambda part: cv2.GaussianBlur(part, (0, 0), 4),
    "a repeated row": lambda part: part[:1],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_spoiled_part_is_not_legible(fault):
    grey = lawn()
    grey[SPOILED] = FAULTS[fault](grey[SPOILED])
    usable = legible(grey, METRES_A_PIXEL)
    assert usable[INTACT].all()
    assert not usable[42:].any()


def test_a_frozen_picture_is_stale_under_a_ticking_overlay():
    stale_blocks = StaleBlocks()
    for frame in range(6):
        picture = lawn()
        picture[INTACT] = lawn(frame)[INTACT]
        stale = stale_blocks(picture, frame * 0.2)
        assert not stale[INTACT].any()
    assert stale[SPOILED].all()


def test_a_block_that_a_codec_repeats_for_a_moment_is_not_stale():
    stale_blocks = StaleBlocks()
    assert not any(stale_blocks(lawn(frame // 4), frame / 30).any() for frame in range(30))
