#include "tracker.hpp"

#include <algorithm>

namespace alight {
namespace {

constexpr double kMeasurement = 0.1 * 0.1, kAcceleration = 1.0, kFirstSpeed = 1.5 * 1.5;  // variances
constexpr float kStrongIou = 0.2f, kWeakIou = 0.35f;
constexpr double kMostReach = 2.5;  // box sizes
constexpr double kSizeGain = 0.4;

}  // namespace

void Tracker::Track::predict(double dt, double noise, const double* m) {
    x += vx * dt, y += vy * dt;
    pp += dt * (2 * pv + dt * vv) + noise * dt * dt * dt / 3;
    pv += dt * vv + noise * dt * dt / 2;
    vv += noise * dt;
    if (!m) return;
    const Track old = *this;
    const double depth = m[6] * x + m[7] * y + m[8];
    x = (m[0] * old.x + m[1] * old.y + m[2]) / depth, y = (m[3] * old.x + m[4] * old.y + m[5]) / depth;
    vx = m[0] * old.vx + m[1] * old.vy, vy = m[3] * old.vx + m[4] * old.vy;
}

void Tracker::Track::correct(const Box& box, double time) {
    const double place_gain = pp / (pp + kMeasurement), speed_gain = pv / (pp + kMeasurement);
    const double dx = (box.x0 + box.x1) / 2 - x, dy = (box.y0 + box.y1) / 2 - y;
    x += place_gain * dx, y += place_gain * dy, vx += speed_gain * dx, vy += speed_gain * dy;
    width += kSizeGain * (box.x1 - box.x0 - width), height += kSizeGain * (box.y1 - box.y0 - height);
    vv -= speed_gain * pv, pp *= 1 - place_gain, pv *= 1 - place_gain;
    seen = time, ++hits;
}

// Strong boxes meet every track; weak ones meet those left over, and must lie closer.
std::vector<int32_t> Tracker::match(const std::vector<Box>& boxes) const {
    std::vector<Box> expected;
    for (const Track& t : tracks_) {
        // Small, fast or seldom seen things do not overlap themselves, so they match by distance too.
        const double reach = std::min(0.3 + 2.5 * std::sqrt(t.pp), kMostReach) * std::sqrt(t.width * t.height);
        expected.push_back({float(t.x - t.width / 2), float(t.y - t.height / 2), float(t.x + t.width / 2),
                            float(t.y + t.height / 2), float(reach), t.label});
    }
    std::vector<int32_t> partner(boxes.size(), -1);
    for (const bool strong : {true, false}) {
        std::vector<Box> some;
        std::vector<size_t> places;
        for (size_t i = 0; i < boxes.size(); ++i)
            if (strong ? boxes[i].score >= strong_ : boxes[i].score < strong_ && boxes[i].score >= weak_)
                some.push_back(boxes[i]), places.push_back(i);
        const std::vector<int32_t> found = associate(expected, some, strong ? kStrongIou : kWeakIou);
        for (size_t k = 0; k < found.size(); ++k)
            if (found[k] >= 0) partner[places[k]] = found[k], expected[found[k]].label = -1;
        for (Box& box : expected) box.score /= 2;
    }
    return partner;
}

std::vector<int64_t> Tracker::update(const std::vector<Box>& boxes, double time, const double* motion) {
    if (time < time_) forget();
    // One sighting earns no memory, but at a low frame rate every track lives to the next frame.
    const auto lost = [&](const Track& t) { return t.seen != time_ && (t.hits == 1 || time - t.seen >= kLostSeconds); };
    tracks_.erase(std::remove_if(tracks_.begin(), tracks_.end(), lost), tracks_.end());
    const double quickness = agility_ * agility_;
    for (Track& track : tracks_) track.predict(time - time_, kAcceleration * quickness, motion);
    const std::vector<int32_t> partner = match(boxes);
    std::vector<int64_t> ids(boxes.size());
    for (size_t i = 0; i < boxes.size(); ++i) {
        const Box& b = boxes[i];
        if (partner[i] >= 0) {
            tracks_[partner[i]].correct(b, time);
            ids[i] = tracks_[partner[i]].id;
        } else if (b.score >= strong_) {
            ids[i] = next_id_++;
            tracks_.push_back({(b.x0 + b.x1) / 2, (b.y0 + b.y1) / 2, b.x1 - b.x0, b.y1 - b.y0, 0, 0, kMeasurement, 0,
                               kFirstSpeed * quickness, time, b.label, 1, ids[i]});
        }
    }
    time_ = time;
    return ids;
}

double Tracker::speed(int64_t id) const {
    const auto found = std::find_if(tracks_.begin(), tracks_.end(), [&](const Track& t) { return t.id == id; });
    return found == tracks_.end() ? 0 : std::hypot(found->vx, found->vy);
}

}  // namespace alight
