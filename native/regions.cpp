#include "regions.hpp"

#include <algorithm>
#include <cmath>

#include "simd.hpp"

namespace alight {
namespace {

constexpr float kSurest = 4;      // logits beyond this add nothing
constexpr float kFewCells = 4;    // a region of this many scores half

// Cells side by side in one row. A root holds the box and sums of its whole region.
struct Run {
    int start, end, parent;
    Box box;
    float sum, cells;
};

int root(std::vector<Run>& runs, int i) {
    while (runs[i].parent != i) i = runs[i].parent = runs[runs[i].parent].parent;
    return i;
}

void join(std::vector<Run>& runs, int one, int other) {
    if ((one = root(runs, one)) == (other = root(runs, other))) return;
    Run &a = runs[one], &b = runs[other];
    a.box = {std::min(a.box.x0, b.box.x0), std::min(a.box.y0, b.box.y0), std::max(a.box.x1, b.box.x1),
             std::max(a.box.y1, b.box.y1), 0, a.box.label};
    a.sum += b.sum, a.cells += b.cells, b.parent = one;
}

// How far from the middle of a cell inside a region, towards its neighbour, the region reaches.
ALIGHT_INLINE float reach(float inside, float next) { return inside / (inside - (next < 0 ? next : 0) + 1e-6f); }

// `plane` holds logits less the edge's, with a border that repeats each neighbour's opposite.
ALIGHT_INLINE std::vector<Run> runs_of(const std::vector<float>& plane, int rows, int columns, float label, float top) {
    const int stride = columns + 2;
    std::vector<Run> runs;
    for (int y = 0, above = 0, row = 0; y < rows; ++y, above = row, row = int(runs.size())) {
        const float* v = plane.data() + (y + 1) * stride + 1;
        for (int x = 0; x < columns; ++x) {
            if (!(v[x] >= 0)) continue;
            const int start = x, index = int(runs.size());
            while (x < columns && v[x] >= 0) ++x;
            float sum = 0, up = 0, down = 0;
            for (int i = start; i < x; ++i) {
                sum += std::min(v[i], top);
                if (v[i - stride] < 0) up = std::max(up, reach(v[i], v[i - stride]));
                if (v[i + stride] < 0) down = std::max(down, reach(v[i], v[i + stride]));
            }
            const Box box{start + 0.5f - reach(v[start], v[start - 1]), y + 0.5f - up,
                          x - 0.5f + reach(v[x - 1], v[x]), y + 0.5f + down, 0, label};
            runs.push_back({start, x, index, box, sum, float(x - start)});
            while (above < row && runs[above].end < start) ++above;
            for (int i = above; i < row && runs[i].start <= x; ++i) join(runs, i, index);
        }
    }
    return runs;
}

template <class T>
ALIGHT_INLINE std::vector<Box> find(const Grid<T>& heat, int rows, int columns, float edge) {
    const float cut = std::log(edge / (1 - edge));
    const int stride = columns + 2;
    std::vector<float> plane(size_t(rows + 2) * stride);
    std::vector<Box> boxes;
    for (int label = 0; label < heat.channels; ++label) {
        for (int y = 0; y < rows; ++y) {
            const T* from = heat.data + size_t(y) * heat.columns * heat.channels + label;
            float* to = plane.data() + (y + 1) * stride + 1;
            for (int x = 0; x < columns; ++x) to[x] = (from[x * heat.channels] - heat.zero) * heat.scale - cut;
            to[-1] = -std::abs(to[0]) - 1e-6f, to[columns] = -std::abs(to[columns - 1]) - 1e-6f;
        }
        for (int x = 0; x < stride; ++x) {
            plane[x] = -std::abs(plane[stride + x]) - 1e-6f;
            plane[size_t(rows + 1) * stride + x] = -std::abs(plane[size_t(rows) * stride + x]) - 1e-6f;
        }
        const std::vector<Run> runs = runs_of(plane, rows, columns, float(label), kSurest - cut);
        for (size_t i = 0; i < runs.size(); ++i) {
            const Run& run = runs[i];
            if (run.parent != int(i)) continue;
            boxes.push_back(run.box);
            boxes.back().score = run.cells / (run.cells + kFewCells) / (1 + std::exp(-run.sum / run.cells - cut));
        }
    }
    std::stable_sort(boxes.begin(), boxes.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
    return boxes;
}

}  // namespace

ALIGHT_KERNEL std::vector<Box> regions(const Grid<float>& h, int r, int c, float e) { return find(h, r, c, e); }
ALIGHT_KERNEL std::vector<Box> regions(const Grid<int8_t>& h, int r, int c, float e) { return find(h, r, c, e); }

}  // namespace alight
