#include "graph.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "simd.hpp"

namespace alight {
namespace {

// With points sorted by x, a point's neighbours lie in a short run of indices. Each row keeps the bits
// of that run alone, so triangles are counted by ANDing words.
struct Adjacency {
    std::vector<size_t> low, high, offset;  // the row's words are [low, high), stored from offset
    std::vector<uint64_t> bits;

    ALIGHT_INLINE uint64_t word(size_t row, size_t w) const { return bits[offset[row] + w - low[row]]; }
};

ALIGHT_INLINE Adjacency link(const std::vector<float>& x, const std::vector<float>& y, float radius) {
    const size_t n = x.size();
    Adjacency a;
    for (size_t i = 0, begin = 0, end = 0; i < n; ++i) {
        while (x[i] - x[begin] > radius) ++begin;
        while (end < n && x[end] - x[i] <= radius) ++end;
        a.low.push_back(begin / 64), a.high.push_back((end + 63) / 64), a.offset.push_back(a.bits.size());
        for (size_t w = a.low[i]; w < a.high[i]; ++w) {
            uint8_t near[64] = {};
            const size_t count = std::min<size_t>(64, n - w * 64);
            for (size_t k = 0; k < count; ++k) {
                const float dx = x[w * 64 + k] - x[i], dy = y[w * 64 + k] - y[i];
                near[k] = dx * dx + dy * dy < radius * radius;
            }
            if (w == i / 64) near[i % 64] = 0;
            uint64_t word = 0;
            for (size_t k = 0; k < 64; k += 8) {
                uint64_t eight;  // the product gathers eight bytes of 0 or 1 into the top byte
                std::memcpy(&eight, near + k, 8);
                word |= (eight * 0x0102040810204080ull >> 56) << k;
            }
            a.bits.push_back(word);
        }
    }
    return a;
}

constexpr float kBandRadii = 8;

// Sets of points, each known by one of them.
struct Sets {
    std::vector<size_t> parent;

    explicit Sets(size_t n) : parent(n) { std::iota(parent.begin(), parent.end(), 0); }
    ALIGHT_INLINE size_t root(size_t i) {
        while (parent[i] != i) i = parent[i] = parent[parent[i]];
        return i;
    }
};

// Measures the points from `low` up to `high` in y. `band` holds them and all within reach of them.
ALIGHT_INLINE void measure(const std::vector<Point>& points, std::vector<size_t> band, float low, float high,
                           float radius, Sets& sets, Graph& graph) {
    const size_t n = band.size();
    std::sort(band.begin(), band.end(), [&](size_t a, size_t b) { return points[a].x < points[b].x; });
    std::vector<float> x(n), y(n);
    for (size_t i = 0; i < n; ++i) x[i] = points[band[i]].x, y[i] = points[band[i]].y;
    const Adjacency a = link(x, y, radius);
    std::vector<uint64_t> closed(n), degree(n);  // the first is twice the triangles at each point
    for (size_t i = 0; i < n; ++i) {
        const size_t joined = sets.root(band[i]);
        for (size_t w = i / 64; w < a.high[i]; ++w) {
            for (uint64_t rest = a.word(i, w) & (w == i / 64 ? ~0ull << i % 64 : ~0ull); rest; rest &= rest - 1) {
                const size_t j = w * 64 + __builtin_ctzll(rest);
                uint64_t shared = 0;
                for (size_t v = a.low[j]; v < a.high[i]; ++v) shared += __builtin_popcountll(a.word(i, v) & a.word(j, v));
                closed[i] += shared, closed[j] += shared, ++degree[i], ++degree[j];
                sets.parent[sets.root(band[j])] = joined;
            }
        }
        if (y[i] < low || y[i] > high) continue;
        graph.degree[band[i]] = int32_t(degree[i]);
        if (degree[i] > 1) graph.clustering += double(closed[i]) / (degree[i] * (degree[i] - 1)) / points.size();
    }
}

}  // namespace

// In bands across y, so that a row of bits stays short however far the crowd spreads.
ALIGHT_KERNEL Graph crowd_graph(const std::vector<Point>& points, float radius) {
    const size_t n = points.size();
    std::vector<size_t> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return points[a].y < points[b].y; });
    const auto y = [&](size_t rank) { return points[order[rank]].y; };
    Graph graph{std::vector<int32_t>(n), std::vector<int32_t>(n)};
    Sets sets(n);
    for (size_t begin = 0, end = 0; begin < n; begin = end) {
        while (end < n && (y(end) - y(begin) <= kBandRadii * radius || n - end < 64)) ++end;
        size_t first = begin, last = end;
        while (first > 0 && y(begin) - y(first - 1) <= radius) --first;
        while (last < n && y(last) - y(end - 1) <= radius) ++last;
        measure(points, {order.begin() + first, order.begin() + last}, y(begin), y(end - 1), radius, sets, graph);
    }
    std::vector<int32_t> number(n, -1);
    for (size_t i = 0, next = 0; i < n; ++i) {
        int32_t& group = number[sets.root(i)];
        if (group < 0) group = int32_t(next++);
        graph.group[i] = group;
    }
    return graph;
}

}  // namespace alight
