// The pixel loops of the oddity check and the ground map. Pictures are packed, with three channels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph.hpp"

namespace alight {

struct Packed {
    const uint8_t* data;
    int width, height;
};

// Whether a box, with two pixels around it, holds nothing but a darker patch of the ground at its rim.
bool is_shadow(const Packed& picture, int x0, int y0, int x1, int y1, int contrast);

// Marks the pixels that lie over `contrast` outside `low` to `high` in some channel, unless they are `usual` in
// shadow, or with `either_way`, `usual` is them in shadow.
void stand_out(const uint8_t* picture, const uint8_t* low, const uint8_t* high, const uint8_t* usual, size_t pixels,
               float contrast, bool either_way, bool* out);

// A window of the map: four layers a cell, and when each was last seen. Strides are in cells.
struct Cells {
    float* layers;
    double* seen;
    int rows, columns;
    std::ptrdiff_t stride;
};

struct Sighting {
    const float* layers;  // four a pixel
    const bool* usable;
    int width, height;
    const double* matrix;  // from a cell's column and row to its pixel
    double time;
    float trust, settle, memory;
};

// Blends a frame's layers into each cell that it shows: the first three as far as they are trusted, and outright
// where the cell was forgotten.
void blend(const Sighting& frame, const Cells& cells);

// The distance from each point to each segment, a row for each point.
void to_segments(const std::vector<Point>& points, const std::vector<Point>& starts, const std::vector<Point>& ends,
                 float* out);

}  // namespace alight
