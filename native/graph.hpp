#pragma once

#include <cstdint>
#include <vector>

namespace alight {

struct Point {
    float x, y;
};

struct Graph {
    std::vector<int32_t> degree;  // neighbours of each point
    std::vector<int32_t> group;   // connected component, numbered in order of first appearance
    double clustering = 0;        // mean local clustering coefficient; a point with under two neighbours counts 0
};

// Links points that are closer than `radius`. Coordinates must be finite.
Graph crowd_graph(const std::vector<Point>& points, float radius);

}  // namespace alight
