#include "boxes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "simd.hpp"

namespace alight {
namespace {

constexpr size_t kBlock = 64;  // values tested at once, with no branch
constexpr size_t kBoxesACell = 200;
constexpr float kMostNesting = 6;  // by area; a far smaller box inside another is someone else

ALIGHT_INLINE float least(float a, float b) { return a < b ? a : b; }
ALIGHT_INLINE float most(float a, float b) { return a > b ? a : b; }

// Boxes by column, so that one box meets many in a vector loop.
struct Columns {
    std::vector<float> x0, y0, x1, y1, label;

    void add(const Box& b) {
        x0.push_back(b.x0), y0.push_back(b.y0), x1.push_back(b.x1), y1.push_back(b.y1), label.push_back(b.label);
    }
    size_t size() const { return label.size(); }
    ALIGHT_INLINE float overlap(size_t i, const Box& b) const {
        return most(least(x1[i], b.x1) - most(x0[i], b.x0), 0) * most(least(y1[i], b.y1) - most(y0[i], b.y0), 0);
    }
    ALIGHT_INLINE float areas(size_t i, const Box& b) const {
        return (x1[i] - x0[i]) * (y1[i] - y0[i]) + (b.x1 - b.x0) * (b.y1 - b.y0);
    }
};

// Equal steps along one axis, so that a box meets only the boxes near it.
struct Steps {
    float start, per_pixel;
    int count;

    Steps(float low, float high, int count) : start(low), per_pixel(count / most(high - low, 1e-6f)), count(count) {}
    ALIGHT_INLINE int at(float value) const { return int(least(most((value - start) * per_pixel, 0), count - 1)); }
};

// The kept boxes that touch one cell of the grid, best first.
struct Cell : Columns {
    std::vector<int32_t> rank;

    // The least rank of those that cover `box`, or `best` if that is less.
    ALIGHT_INLINE int32_t cover(const Box& box, float max_iou, float max_inside, int32_t best) const {
        const float area = (box.x1 - box.x0) * (box.y1 - box.y0);
        for (size_t i = 0; i < size(); ++i) {
            const float common = overlap(i, box), both = areas(i, box), smaller = least(area, both - area);
            const bool nested = (common > max_inside * smaller) & (both < (1 + kMostNesting) * smaller);
            const int32_t covers = ((common > max_iou * (both - common)) | nested) & (label[i] == box.label);
            const int32_t candidate = rank[i] | (INT32_MAX & (covers - 1));
            best = candidate < best ? candidate : best;
        }
        return best;
    }
};

template <class T>
ALIGHT_INLINE std::vector<Box> cells(const Grid<T>& heat, const Grid<T>& shape, float min_score) {
    const float floor = std::log(min_score / (1 - min_score)) / heat.scale + heat.zero;
    const size_t n = size_t(heat.rows) * heat.columns * heat.channels;
    std::vector<Box> boxes;
    for (size_t start = 0; start < n; start += kBlock) {
        const size_t end = std::min(start + kBlock, n);
        int any = 0;
        for (size_t i = start; i < end; ++i) any |= float(heat.data[i]) >= floor;
        for (size_t i = start; any && i < end; ++i) {
            if (!(float(heat.data[i]) >= floor)) continue;
            const size_t cell = i / heat.channels;
            const int label = int(i % heat.channels), y = int(cell / heat.columns), x = int(cell % heat.columns);
            const auto raw = [&](int k) { return (shape.data[cell * 4 + k] - shape.zero) * shape.scale; };
            const float cx = x + 0.5f + raw(0), cy = y + 0.5f + raw(1);
            const float w = std::exp(least(raw(2), 10)) / 2, h = std::exp(least(raw(3), 10)) / 2;
            const float score = 1 / (1 + std::exp((heat.zero - heat.data[i]) * heat.scale));
            boxes.push_back({cx - w, cy - h, cx + w, cy + h, score, float(label)});
        }
    }
    return boxes;
}

}  // namespace

ALIGHT_KERNEL std::vector<Box> decode(const Grid<float>& h, const Grid<float>& s, float m) { return cells(h, s, m); }
ALIGHT_KERNEL std::vector<Box> decode(const Grid<int8_t>& h, const Grid<int8_t>& s, float m) { return cells(h, s, m); }

ALIGHT_KERNEL std::vector<Box> suppress(std::vector<Box> boxes, float max_iou, bool vote, float max_inside) {
    const auto broken = [](const Box& b) { return !std::isfinite(b.x0 + b.y0 + b.x1 + b.y1 + b.score); };
    boxes.erase(std::remove_if(boxes.begin(), boxes.end(), broken), boxes.end());
    if (boxes.empty()) return boxes;
    std::stable_sort(boxes.begin(), boxes.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
    Box hull = boxes[0];
    for (const Box& b : boxes) hull = {least(hull.x0, b.x0), least(hull.y0, b.y0), most(hull.x1, b.x1), most(hull.y1, b.y1), 0, 0};
    const int side = std::clamp(int(std::sqrt(boxes.size() / kBoxesACell)), 1, 32);
    const Steps across(hull.x0, hull.x1, side), down(hull.y0, hull.y1, side);
    std::vector<Cell> grid(side * side);
    std::vector<Box> kept, sums;  // a sum's score is the weight of its votes
    // Whatever overlaps a box by more than `max_iou` reaches at least this far into it, from each side.
    const float inset = max_inside <= 1 ? 0 : least(max_iou, 0.5f) * 0.99f;
    for (const Box& box : boxes) {
        const float dx = inset * (box.x1 - box.x0), dy = inset * (box.y1 - box.y0);
        int32_t winner = INT32_MAX;
        for (int y = down.at(box.y0 + dy); y <= down.at(box.y1 - dy); ++y)
            for (int x = across.at(box.x0 + dx); x <= across.at(box.x1 - dx); ++x)
                winner = grid[y * side + x].cover(box, max_iou, max_inside, winner);
        if (winner == INT32_MAX) {
            winner = int32_t(kept.size());
            kept.push_back(box), sums.push_back({});
            for (int y = down.at(box.y0); y <= down.at(box.y1); ++y)
                for (int x = across.at(box.x0); x <= across.at(box.x1); ++x)
                    grid[y * side + x].add(box), grid[y * side + x].rank.push_back(winner);
        }
        const float w = box.score * box.score;
        const Box &s = sums[winner], &k = kept[winner];
        sums[winner] = {s.x0 + w * (box.x0 - k.x0), s.y0 + w * (box.y0 - k.y0), s.x1 + w * (box.x1 - k.x1),
                        s.y1 + w * (box.y1 - k.y1), s.score + w, 0};
    }
    for (size_t i = 0; vote && i < kept.size(); ++i) {
        const Box& s = sums[i];
        const float share = 1 / most(s.score, 1e-20f);
        kept[i].x0 += s.x0 * share, kept[i].y0 += s.y0 * share, kept[i].x1 += s.x1 * share, kept[i].y1 += s.y1 * share;
    }
    return kept;
}

ALIGHT_KERNEL std::vector<int32_t> associate(const std::vector<Box>& expected, const std::vector<Box>& found,
                                             float min_iou) {
    constexpr float kNever = 1e9f, kMostAreaRatio = 4;
    // In order of their left sides, so that a box meets only the run of those that could be near it.
    std::vector<int32_t> order;
    for (size_t i = 0; i < found.size(); ++i)
        if (std::isfinite(found[i].x0 + found[i].x1)) order.push_back(int32_t(i));
    std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) { return found[a].x0 < found[b].x0; });
    Columns seen;
    float widest = 0;
    for (const int32_t i : order) seen.add(found[i]), widest = most(widest, found[i].x1 - found[i].x0);
    const auto from = [&](float x) { return size_t(std::lower_bound(seen.x0.begin(), seen.x0.end(), x) - seen.x0.begin()); };
    std::vector<std::tuple<float, int32_t, int32_t>> pairs;
    std::vector<float> costs(found.size());
    for (size_t e = 0; e < expected.size(); ++e) {
        const Box box = expected[e];
        const float area = (box.x1 - box.x0) * (box.y1 - box.y0), reach = most(box.score * box.score, 1e-6f);
        const float span = min_iou > 0 ? std::abs(box.score) + 1e-2f : INFINITY;
        const size_t begin = from(box.x0 - span - widest), end = from(box.x1 + span);
        for (size_t i = begin; i < end; ++i) {
            const float overlap = seen.overlap(i, box), both = seen.areas(i, box), iou = overlap / (both - overlap + 1e-6f);
            const float dx = seen.x0[i] + seen.x1[i] - box.x0 - box.x1, dy = seen.y0[i] + seen.y1[i] - box.y0 - box.y1;
            const float away = (dx * dx + dy * dy) / (4 * reach), other = both - area;
            const bool near = (away < 1) & (most(area, other) < kMostAreaRatio * least(area, other));
            costs[i] = ((seen.label[i] == box.label) & ((iou >= min_iou) | near)) ? least(away, 1) - iou : kNever;
        }
        for (size_t i = begin; i < end; ++i)
            if (costs[i] < kNever) pairs.emplace_back(costs[i], int32_t(e), order[i]);
    }
    std::sort(pairs.begin(), pairs.end());
    std::vector<int32_t> partner(found.size(), -1);
    std::vector<bool> taken(expected.size());
    for (const auto& [cost, e, i] : pairs)
        if (partner[i] < 0 && !taken[e]) partner[i] = e, taken[e] = true;
    return partner;
}

}  // namespace alight
