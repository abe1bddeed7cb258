#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace alight {

struct Box {
    float x0, y0, x1, y1, score, label;
};

// A network output of rows x columns x channels. Its real value is (stored - zero) * scale.
template <class T>
struct Grid {
    const T* data;
    int rows, columns, channels;
    float scale, zero;
};

// One box, in cells, for each cell and label whose logit in `heat` scores at least `min_score`. `shape` holds
// dx, dy, log w, log h. Neighbours are left to `suppress`: two people side by side have adjacent cells.
std::vector<Box> decode(const Grid<float>& heat, const Grid<float>& shape, float min_score);
std::vector<Box> decode(const Grid<int8_t>& heat, const Grid<int8_t>& shape, float min_score);

// Greedy suppression within each label, best score first. Nothing limits how many are kept. With `vote`, a
// kept box moves to the mean of itself and those that it suppressed, weighted by their scores squared.
// Of two boxes, the weaker also goes if more than `max_inside` of the smaller lies in the larger.
std::vector<Box> suppress(std::vector<Box> boxes, float max_iou, bool vote, float max_inside);

// For each of `found`, the index of its partner in `expected`, or -1. Partners share a label, and either
// overlap by `min_iou` or lie within the expected box's reach, which it holds in place of a score. The
// closest pairs are made first.
std::vector<int32_t> associate(const std::vector<Box>& expected, const std::vector<Box>& found, float min_iou);

}  // namespace alight
