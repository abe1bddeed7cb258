#pragma once

#include "boxes.hpp"

namespace alight {

// A box, in cells, around each connected region whose logits for one label score at least `edge`. Only the first
// `rows` and `columns` count. Sides are interpolated between cells, so a box grows smoothly. Its score is that of
// the region's mean logit, less for a region of only a few cells.
std::vector<Box> regions(const Grid<float>& heat, int rows, int columns, float edge);
std::vector<Box> regions(const Grid<int8_t>& heat, int rows, int columns, float edge);

}  // namespace alight
