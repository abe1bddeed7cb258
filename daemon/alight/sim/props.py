"""Upright things for a forward camera to meet, each drawn from a seed as a picture with transparency."""

import cv2
import numpy as np

from ..arrays import Array

Rng = np.random.Generator
SKINS = (150, 175, 220), (110, 140, 185), (60, 80, 115)
WALLS = (170, 185, 200), (80, 100, 160), (150, 150, 150), (200, 205, 210), (120, 150, 175)


def _blank(width: int, height: int) -> Array:
    return np.zeros((height, width, 4), np.uint8)


def _paint(rng: Rng, colour: tuple[int, ...] | None = None, spread: float = 12) -> list[float]:
    levels = rng.uniform(20, 220, 3) if colour is None else rng.normal(colour, spread / 3) + rng.normal(0, spread)
    return [*levels.clip(0, 255).tolist(), 255]


def _weather(sprite: Array, rng: Rng, depth: float) -> Array:
    grain = cv2.GaussianBlur(rng.normal(0, 3 * depth, sprite.shape[:2]).astype(np.float32), (0, 0), 1)
    sprite[..., :3] = (sprite[..., :3] * (1 + grain[..., None])).clip(0, 255)
    return sprite


def tree(rng: Rng) -> Array:
    sprite = _blank(128, 192)
    leaf = (int(rng.uniform(30, 60)), int(rng.uniform(75, 125)), int(rng.uniform(40, 90)))
    cv2.rectangle(sprite, (57, 110), (70, 191), _paint(rng, (45, 60, 80)), -1)
    for _ in range(220):
        turn = rng.uniform(0, 2 * np.pi)
        out = np.sqrt(rng.random())
        middle = round(64 + 52 * out * np.cos(turn)), round(80 + 68 * out * np.sin(turn))
        cv2.circle(sprite, middle, int(rng.integers(4, 11)), _paint(rng, leaf, 14), -1)
    return _weather(sprite, rng, 0.22)


def pole(rng: Rng) -> Array:
    sprite = np.full((96, 8, 4), _paint(rng, ((60, 60, 60), (140, 140, 140), (50, 70, 95))[rng.integers(3)]), np.uint8)
    sprite[..., :3] = sprite[..., :3] * np.linspace(1, 0.65, 8)[:, None]
    return _weather(sprite, rng, 0.05)


def person(rng: Rng) -> Array:
    sprite = _blank(40, 112)
    top = _paint(rng)
    legs = _paint(rng, (80, 60, 50), 25)
    skin = SKINS[rng.integers(3)]
    stride = int(rng.integers(2, 9))
    for side in -1, 1:
        cv2.line(sprite, (20 + 5 * side, 60), (20 + (3 + stride) * side, 108), legs, 8)
        cv2.line(sprite, (20 + 11 * side, 24), (20 + 16 * side, 58), top, 5)
    cv2.rectangle(sprite, (10, 19), (30, 62), top, -1)
    cv2.circle(sprite, (20, 9), 8, _paint(rng, skin), -1)
    cv2.ellipse(sprite, (20, 8), (8, 8), 0, 180, 360, _paint(rng, (30, 35, 45)), -1)
    return _weather(sprite, rng, 0.08)


def vehicle(rng: Rng) -> Array:
    sprite = _blank(192, 80)
    body = _paint(rng)
    nose = int(rng.integers(20, 55))
    outline = [(0, 66), (0, 38), (nose, 32), (nose + 22, 0), (165, 0), (191, 34), (191, 66)]
    cv2.fillPoly(sprite, [np.array(outline)], body)
    cv2.fillPoly(sprite, [np.array([(nose + 9, 30), (nose + 25, 6), (160, 6), (176, 30)])], _paint(rng, (60, 50, 45)))
    cv2.line(sprite, (112, 2), (112, 32), body, 5)
    for x in 38, 152:
        cv2.circle(sprite, (x, 64), 15, (22, 22, 22, 255), -1)
        cv2.circle(sprite, (x, 64), 7, (150, 150, 150, 255), -1)
    return _weather(sprite, rng, 0.04)


def building(rng: Rng) -> Array:
    """One wall."""
    sprite = np.full((192, 192, 4), _paint(rng, WALLS[rng.integers(len(WALLS))]), np.uint8)
    across = 192 // int(rng.integers(3, 6))
    down = 192 // int(rng.integers(2, 5))
    glass = _paint(rng, (70, 55, 45))
    for x in range(across // 4, 192 - across // 2, across):
        for y in range(down // 3, 192 - down // 2, down):
            cv2.rectangle(sprite, (x, y), (x + across // 2, y + down // 2), glass, -1)
            cv2.rectangle(sprite, (x, y), (x + across // 2, y + down // 2), (215, 215, 215, 255), 1)
    sprite[:6, :, :3] //= 2
    return _weather(sprite, rng, 0.06)
