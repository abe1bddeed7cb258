#include "ground.hpp"

#include <algorithm>
#include <cmath>

#include "simd.hpp"

namespace alight {
namespace {

constexpr float kDeepest = 0.3f, kFaintest = 0.95f, kTint = 0.22f;  // of a shadow, as ratios of levels
constexpr float kShadedShare = 0.9f;

// Darker, but of much the same hue.
template <class Dark, class Lit>
ALIGHT_INLINE bool shaded(const Dark* dark, const Lit* lit) {
    float low = INFINITY, high = 0;
    for (int c = 0; c < 3; ++c) {
        const float ratio = (dark[c] + 4.0f) / (lit[c] + 4.0f);
        low = std::min(low, ratio), high = std::max(high, ratio);
    }
    return low > kDeepest && high < kFaintest && high - low < kTint;
}

}  // namespace

bool is_shadow(const Packed& picture, int x0, int y0, int x1, int y1, int contrast) {
    x0 = std::clamp(x0 - 2, 0, picture.width - 1), x1 = std::clamp(x1 + 2, x0 + 1, picture.width);
    y0 = std::clamp(y0 - 2, 0, picture.height - 1), y1 = std::clamp(y1 + 2, y0 + 1, picture.height);
    const auto at = [&](int x, int y) { return picture.data + 3 * (size_t(y) * picture.width + x); };
    float ground[3];
    std::vector<uint8_t> rim;
    for (int c = 0; c < 3; ++c, rim.clear()) {
        for (int x = x0; x < x1; ++x) rim.push_back(at(x, y0)[c]), rim.push_back(at(x, y1 - 1)[c]);
        for (int y = y0; y < y1; ++y) rim.push_back(at(x0, y)[c]), rim.push_back(at(x1 - 1, y)[c]);
        const auto middle = rim.begin() + rim.size() / 2;
        std::nth_element(rim.begin(), middle, rim.end());
        ground[c] = (*middle + *std::max_element(rim.begin(), middle)) / 2.0f;
    }
    int different = 0, in_shade = 0;
    for (int y = y0; y < y1; ++y) {
        for (int x = x0; x < x1; ++x) {
            const uint8_t* p = at(x, y);
            if (std::max({std::abs(p[0] - ground[0]), std::abs(p[1] - ground[1]), std::abs(p[2] - ground[2])}) > contrast)
                ++different, in_shade += shaded(p, ground);
        }
    }
    return in_shade > double(kShadedShare) * different + 1e-4;
}

ALIGHT_KERNEL void stand_out(const uint8_t* __restrict picture, const uint8_t* __restrict low,
                             const uint8_t* __restrict high, const uint8_t* usual, size_t pixels, float contrast,
                             bool either_way, bool* __restrict out) {
    const int most = int(contrast);
    std::vector<uint8_t> outside(3 * pixels);
    for (size_t i = 0; i < 3 * pixels; ++i) outside[i] = (picture[i] - high[i] > most) | (low[i] - picture[i] > most);
    for (size_t i = 0, k = 0; i < pixels; ++i, k += 3)
        out[i] = (outside[k] | outside[k + 1] | outside[k + 2]) && !shaded(picture + k, usual + k) &&
                 !(either_way && shaded(usual + k, picture + k));
}

ALIGHT_KERNEL void blend(const Sighting& frame, const Cells& cells) {
    constexpr float most_oddity_gain = 0.25f;  // so that a speck in one frame cannot spoil ground that was seen clear
    const double* m = frame.matrix;
    const auto pixel = [&](int x, int y) {
        const size_t index = size_t(std::clamp(y, 0, frame.height - 1)) * frame.width + std::clamp(x, 0, frame.width - 1);
        return *reinterpret_cast<const Float4*>(frame.layers + 4 * index);
    };
    for (int row = 0; row < cells.rows; ++row) {
        for (int column = 0; column < cells.columns; ++column) {
            const double depth = m[6] * column + m[7] * row + m[8], scale = 1 / depth;
            const float x = (m[0] * column + m[1] * row + m[2]) * scale, y = (m[3] * column + m[4] * row + m[5]) * scale;
            if (!(depth > 0 && x > -0.5f && y > -0.5f && x < frame.width - 0.501f && y < frame.height - 0.501f)) continue;
            if (!frame.usable[size_t(y + 0.5f) * frame.width + size_t(x + 0.5f)]) continue;
            const int left = int(x + 1) - 1, top = int(y + 1) - 1;
            const Float4 upper = pixel(left, top) + (pixel(left + 1, top) - pixel(left, top)) * (x - left);
            const Float4 lower = pixel(left, top + 1) + (pixel(left + 1, top + 1) - pixel(left, top + 1)) * (x - left);
            const std::ptrdiff_t cell = row * cells.stride + column;
            const float age = float(frame.time - cells.seen[cell]), share = std::min(age / frame.settle, 0.5f);
            const float terrain = frame.trust * share;
            const float oddity = std::min(share, most_oddity_gain);
            const Float4 gain = age > frame.memory ? Float4{1, 1, 1, 1} : Float4{terrain, terrain, terrain, oddity};
            Float4& held = *reinterpret_cast<Float4*>(cells.layers + 4 * cell);
            held += gain * (upper + (lower - upper) * (y - top) - held);
            cells.seen[cell] = frame.time;
        }
    }
}

ALIGHT_KERNEL void to_segments(const std::vector<Point>& points, const std::vector<Point>& starts,
                               const std::vector<Point>& ends, float* __restrict out) {
    for (const Point point : points) {
        for (size_t i = 0; i < starts.size(); ++i) {
            const float x = point.x - starts[i].x, y = point.y - starts[i].y;
            const float dx = ends[i].x - starts[i].x, dy = ends[i].y - starts[i].y;
            const float along = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-9f), share = along < 0 ? 0 : along > 1 ? 1 : along;
            out[i] = std::sqrt((x - share * dx) * (x - share * dx) + (y - share * dy) * (y - share * dy));
        }
        out += starts.size();
    }
}

}  // namespace alight
