#include "boxes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "simd.hpp"

namespace alight {
namespace {

constexpr size_t kBlock = 64;  // values tested at once, with no branch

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

template <class T>
ALIGHT_INLINE bool is_peak(const Grid<T>& heat, int y, int x, int label) {
    const auto at = [&](int v, int u) { return heat.data[(size_t(v) * heat.columns + u) * heat.channels + label]; };
    for (int v = std::max(y - 1, 0); v <= std::min(y + 1, heat.rows - 1); ++v)
        for (int u = std::max(x - 1, 0); u <= std::min(x + 1, heat.columns - 1); ++u)
            if (at(v, u) > at(y, x)) return false;
    return true;
}

template <class T>
ALIGHT_INLINE std::vector<Box> peaks(const Grid<T>& heat, const Grid<T>& shape, float min_score) {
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
            if (!is_peak(heat, y, x, label)) continue;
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

ALIGHT_KERNEL std::vector<Box> decode(const Grid<float>& h, const Grid<float>& s, float m) { return peaks(h, s, m); }
ALIGHT_KERNEL std::vector<Box> decode(const Grid<int8_t>& h, const Grid<int8_t>& s, float m) { return peaks(h, s, m); }

ALIGHT_KERNEL std::vector<Box> suppress(std::vector<Box> boxes, float max_iou) {
    const auto unscored = [](const Box& b) { return std::isnan(b.score); };
    boxes.erase(std::remove_if(boxes.begin(), boxes.end(), unscored), boxes.end());
    std::stable_sort(boxes.begin(), boxes.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
    Columns kept;
    std::vector<Box> result;
    for (const Box& box : boxes) {
        int covered = 0;
        for (size_t start = 0; !covered && start < kept.size(); start += 4 * kBlock) {
            const size_t end = std::min(start + 4 * kBlock, kept.size());
            for (size_t i = start; i < end; ++i) {
                const float overlap = kept.overlap(i, box);
                covered |= (overlap > max_iou * (kept.areas(i, box) - overlap)) & (kept.label[i] == box.label);
            }
        }
        if (!covered) kept.add(box), result.push_back(box);
    }
    return result;
}

ALIGHT_KERNEL std::vector<int32_t> associate(const std::vector<Box>& expected, const std::vector<Box>& found,
                                             float min_iou) {
    constexpr float kNever = 1e9f, kMostAreaRatio = 4;
    Columns seen;
    for (const Box& box : found) seen.add(box);
    std::vector<std::tuple<float, int32_t, int32_t>> pairs;
    std::vector<float> costs(found.size());
    for (size_t e = 0; e < expected.size(); ++e) {
        const Box box = expected[e];
        const float area = (box.x1 - box.x0) * (box.y1 - box.y0), reach = most(box.score * box.score, 1e-6f);
        for (size_t i = 0; i < found.size(); ++i) {
            const float overlap = seen.overlap(i, box), both = seen.areas(i, box), iou = overlap / (both - overlap + 1e-6f);
            const float dx = seen.x0[i] + seen.x1[i] - box.x0 - box.x1, dy = seen.y0[i] + seen.y1[i] - box.y0 - box.y1;
            const float away = (dx * dx + dy * dy) / (4 * reach), other = both - area;
            const bool near = (away < 1) & (most(area, other) < kMostAreaRatio * least(area, other));
            costs[i] = ((seen.label[i] == box.label) & ((iou >= min_iou) | near)) ? least(away, 1) - iou : kNever;
        }
        for (size_t i = 0; i < found.size(); ++i)
            if (costs[i] < kNever) pairs.emplace_back(costs[i], int32_t(e), int32_t(i));
    }
    std::sort(pairs.begin(), pairs.end());
    std::vector<int32_t> partner(found.size(), -1);
    std::vector<bool> taken(expected.size());
    for (const auto& [cost, e, i] : pairs)
        if (partner[i] < 0 && !taken[e]) partner[i] = e, taken[e] = true;
    return partner;
}

}  // namespace alight
