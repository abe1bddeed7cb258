#include "resize.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "simd.hpp"

namespace alight {
namespace {

// Rows are blended in 16 bits, with weights that sum to this.
constexpr int kUnit = 256;

// For each output index: the first source index, and `count` weights from there on.
struct Taps {
    int to, count = 1;
    std::vector<int> first;
    std::vector<float> weights;

    Taps(int from, int target) : to(target) {
        const double step = double(from) / to, width = std::max(step, 1.0);
        const auto low = [&](int i) { return std::clamp((i + 0.5) * step - width / 2, 0.0, from - width); };
        for (int i = 0; i < to; ++i) count = std::max(count, int(std::ceil(low(i) + width - 1e-6)) - int(low(i) + 1e-6));
        first.resize(to);
        weights.resize(size_t(to) * count);
        for (int i = 0; i < to; ++i) {
            first[i] = std::min(int(low(i) + 1e-6), from - count);
            for (int k = 0; k < count; ++k) {
                const double at = first[i] + k, covered = std::min(low(i) + width, at + 1) - std::max(low(i), at);
                weights[size_t(i) * count + k] = float(std::max(covered, 0.0) / width);
            }
        }
    }
};

ALIGHT_INLINE void blend_rows(const Picture& source, const Taps& taps, int y, uint16_t* __restrict sum,
                              float* __restrict out) {
    const int n = source.width * 3;
    std::fill_n(sum, n, uint16_t(0));
    float total = 0;
    for (int k = 0, given = 0; k < taps.count; ++k) {
        // Rounding the running total keeps the weights' sum exact.
        total += taps.weights[size_t(y) * taps.count + k];
        const uint16_t weight = uint16_t(int(total * kUnit + 0.5f) - given);
        given += weight;
        if (!weight) continue;
        const uint8_t* __restrict row = source.data + (taps.first[y] + k) * source.row_stride;
        for (int i = 0; i < n; ++i) sum[i] += uint16_t(row[i] * weight);
    }
    for (int i = 0; i < n; ++i) out[i] = sum[i] * (1.0f / kUnit);
}

// One pixel is one four-lane vector; the next pixel's store overwrites the spare lane.
template <int Count>
ALIGHT_INLINE void blend_columns(const float* row, const Taps& taps, float* plain, float* swapped) {
    const int count = Count ? Count : taps.count, width = taps.to;
    const int* first = taps.first.data();
    const float* weight = taps.weights.data();
    for (int x = 0; x < width; ++x, weight += count) {
        const float* pixel = row + 3 * first[x];
        Float4 sum = *reinterpret_cast<const Float4*>(pixel) * weight[0];
        for (int k = 1; k < count; ++k) sum += *reinterpret_cast<const Float4*>(pixel + 3 * k) * weight[k];
        *reinterpret_cast<Float4*>(plain + 3 * x) = sum;
        *reinterpret_cast<Float4*>(swapped + 3 * x) = Float4{sum[2], sum[1], sum[0], sum[3]};
    }
}

template <class T>
ALIGHT_INLINE T convert(float level, float gain, float bias) {
    if constexpr (std::is_floating_point_v<T>) {
        return level * gain + bias;
    } else {
        constexpr int least = std::numeric_limits<T>::min();
        return T(std::min(std::max(int(level * gain + (bias + 0.5f - least)), 0), 255) + least);
    }
}

template <class T>
ALIGHT_INLINE void store(const float* __restrict levels, int n, float gain, float bias, T* __restrict out) {
    for (int i = 0; i < n; ++i) out[i] = convert<T>(levels[i], gain, bias);
}

template <class T>
ALIGHT_INLINE void run(const Picture& source, const Letterbox& box, T* out, uint8_t* copy) {
    const Taps across(source.width, box.inner_width), down(source.height, box.inner_height);
    const int inner = box.inner_width * 3, outer = box.width * 3;
    std::vector<uint16_t> sum(source.width * 3);
    std::vector<float> row(source.width * 3 + 1), plain(inner + 1), swapped(inner + 1);
    const T pad = convert<T>(box.pad, box.gain, box.bias);
    for (int y = 0; y < box.inner_height; ++y, out += outer) {
        blend_rows(source, down, y, sum.data(), row.data());
        switch (across.count) {
            case 1: blend_columns<1>(row.data(), across, plain.data(), swapped.data()); break;
            case 2: blend_columns<2>(row.data(), across, plain.data(), swapped.data()); break;
            case 3: blend_columns<3>(row.data(), across, plain.data(), swapped.data()); break;
            case 4: blend_columns<4>(row.data(), across, plain.data(), swapped.data()); break;
            default: blend_columns<0>(row.data(), across, plain.data(), swapped.data());
        }
        store(box.swap ? swapped.data() : plain.data(), inner, box.gain, box.bias, out);
        std::fill(out + inner, out + outer, pad);
        if (copy) store(plain.data(), inner, 1, 0, copy + size_t(y) * inner);
    }
    std::fill_n(out, size_t(box.height - box.inner_height) * outer, pad);
}

}  // namespace

ALIGHT_KERNEL void letterbox(const Picture& s, const Letterbox& b, float* out, uint8_t* copy) { run(s, b, out, copy); }
ALIGHT_KERNEL void letterbox(const Picture& s, const Letterbox& b, int8_t* out, uint8_t* copy) { run(s, b, out, copy); }
ALIGHT_KERNEL void letterbox(const Picture& s, const Letterbox& b, uint8_t* out, uint8_t* copy) { run(s, b, out, copy); }

}  // namespace alight
