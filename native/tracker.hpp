#pragma once

#include <cmath>

#include "boxes.hpp"

namespace alight {

// ByteTrack, with real time steps and the camera's own motion taken out.
class Tracker {
public:
    static constexpr double kLostSeconds = 2;

    // Boxes scoring `strong` can start a track, and those scoring `weak` can only continue one. `agility` is how
    // much quicker than a walker its things are, for their size.
    Tracker(float strong, float weak, double agility) : strong_(strong), weak_(weak), agility_(agility) {}

    // A track's number for each box, or 0. `motion`, if not null, is the homography from the last frame's pixels.
    std::vector<int64_t> update(const std::vector<Box>& boxes, double time, const double* motion);
    // Pixels a second, with the camera's own motion taken out.
    double speed(int64_t id) const;
    void forget() { tracks_.clear(); }

private:
    // Both axes share one Kalman covariance (pp, pv, vv), in units of the box's size.
    struct Track {
        double x, y, width, height, vx, vy, pp, pv, vv, seen;
        float label;
        int64_t hits, id;

        void predict(double dt, double noise, const double* motion);
        void correct(const Box& box, double time);
    };

    std::vector<int32_t> match(const std::vector<Box>& boxes) const;

    float strong_, weak_;
    double agility_, time_ = -INFINITY;
    int64_t next_id_ = 1;
    std::vector<Track> tracks_;
};

}  // namespace alight
