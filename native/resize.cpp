#include "resize.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#include "simd.hpp"

namespace alight {
namespace {

// Rows are blended in 16 bits, with weights that sum to this.
constexpr int kUnit = 256;
constexpr int kSpare = 32;  // bytes past a row that vector loads and stores may touch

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

ALIGHT_INLINE void blend_rows(const Picture& source, const Taps& taps, int y, uint16_t* __restrict sum) {
    const int n = source.width * 3;
    float total = 0;
    for (int k = 0, given = 0; k < taps.count; ++k) {
        // Rounding the running total keeps the weights' sum exact.
        total += taps.weights[size_t(y) * taps.count + k];
        const uint16_t weight = uint16_t(int(total * kUnit + 0.5f) - given);
        given += weight;
        const uint8_t* __restrict row = source.data + (taps.first[y] + k) * source.row_stride;
        if (k == 0) {
            for (int i = 0; i < n; ++i) sum[i] = uint16_t(row[i] * weight);
        } else if (weight) {
            for (int i = 0; i < n; ++i) sum[i] += uint16_t(row[i] * weight);
        }
    }
}

// One pixel is one four-lane vector; the next pixel's store overwrites the spare lane.
template <int Count>
ALIGHT_INLINE void blend_columns(const float* row, const Taps& taps, float* out) {
    const int count = Count ? Count : taps.count, width = taps.to;
    const int* first = taps.first.data();
    const float* weight = taps.weights.data();
    for (int x = 0; x < width; ++x, weight += count) {
        const float* pixel = row + 3 * first[x];
        Float4 sum = *reinterpret_cast<const Float4*>(pixel) * weight[0];
        for (int k = 1; k < count; ++k) sum += *reinterpret_cast<const Float4*>(pixel + 3 * k) * weight[k];
        *reinterpret_cast<Float4*>(out + 3 * x) = sum;
    }
}

ALIGHT_INLINE uint8_t level(float value) { return uint8_t(std::min(std::max(int(value + 0.5f), 0), 255)); }

// Gives the rows of the resized picture.
struct Resizer {
    const Picture& source;
    const Taps across, down;
    std::vector<uint16_t> sum;
    std::vector<float> row, blended;

    Resizer(const Picture& source, int width, int height)
        : source(source), across(source.width, width), down(source.height, height),
          sum(source.width * 3 + kSpare), row(source.width * 3 + 1), blended(width * 3 + 1) {}

    ALIGHT_INLINE void any_ratio(int y, uint8_t* __restrict out) {
        blend_rows(source, down, y, sum.data());
        std::copy_n(sum.data(), source.width * 3, row.data());
        switch (across.count) {
            case 1: blend_columns<1>(row.data(), across, blended.data()); break;
            case 2: blend_columns<2>(row.data(), across, blended.data()); break;
            case 3: blend_columns<3>(row.data(), across, blended.data()); break;
            case 4: blend_columns<4>(row.data(), across, blended.data()); break;
            default: blend_columns<0>(row.data(), across, blended.data());
        }
        const float* __restrict in = blended.data();
        for (int i = 0, n = across.to * 3; i < n; ++i) out[i] = uint8_t(int(in[i] * (1.0f / kUnit) + 0.5f));
    }

    // Each pixel is the mean of N x N. The mean is taken at every byte, which vectorises, and the wanted ones kept.
    template <int N>
    ALIGHT_INLINE void whole_ratio(int y, uint8_t* __restrict out) {
        const int n = source.width * 3;
        const std::ptrdiff_t stride = source.row_stride;
        const uint8_t* __restrict top = source.data + y * N * stride;
        uint16_t* __restrict column = sum.data();
        auto* __restrict means = reinterpret_cast<uint8_t*>(row.data());
        for (int i = 0; i < n; ++i) {
            uint16_t total = 0;
            for (int k = 0; k < N; ++k) total += top[i + k * stride];
            column[i] = total;
        }
        for (int i = 0; i < n; ++i) {
            uint16_t total = N * N / 2;
            for (int k = 0; k < N; ++k) total += column[i + 3 * k];
            means[i] = uint8_t(total / uint16_t(N * N));
        }
        constexpr int kStep = 13 / (3 * N) + 1, s = 3 * N;  // the pixels that 16 bytes hold
        constexpr Byte16 kept = {0, 1, 2, s % 16, (s + 1) % 16, (s + 2) % 16, 2 * s % 16, (2 * s + 1) % 16, (2 * s + 2) % 16};
        for (int x = 0, width = across.to; x < width; x += kStep)
            *reinterpret_cast<Byte16*>(out + 3 * x) = shuffled(*reinterpret_cast<const Byte16*>(means + s * x), kept);
    }

    ALIGHT_INLINE void get(int y, uint8_t* out) {
        const int ratio = source.width / across.to;
        const bool whole = source.width == ratio * across.to && source.height == ratio * down.to && source.width >= 8;
        switch (whole ? ratio : 0) {
            case 1: std::memcpy(out, source.data + y * source.row_stride, source.width * 3); break;
            case 2: whole_ratio<2>(y, out); break;
            case 3: whole_ratio<3>(y, out); break;
            case 4: whole_ratio<4>(y, out); break;
            case 6: whole_ratio<6>(y, out); break;
            default: any_ratio(y, out);
        }
    }
};

ALIGHT_INLINE void swap_channels(const uint8_t* in, int n, uint8_t* out) {
    constexpr Byte16 order = {2, 1, 0, 5, 4, 3, 8, 7, 6, 11, 10, 9, 14, 13, 12};
    for (int i = 0; i < n; i += 15)
        *reinterpret_cast<Byte16*>(out + i) = shuffled(*reinterpret_cast<const Byte16*>(in + i), order);
}

template <class T>
ALIGHT_INLINE T convert(float value, float gain, float bias) {
    if constexpr (std::is_floating_point_v<T>) {
        return value * gain + bias;
    } else {
        constexpr int least = std::numeric_limits<T>::min();
        return T(level(value * gain + (bias - least)) + least);
    }
}

template <class T>
ALIGHT_INLINE void store(const uint8_t* __restrict levels, int n, float gain, float bias, T* __restrict out) {
    if constexpr (!std::is_floating_point_v<T>) {
        // Sixteen bits hold twice the lanes of a float, and err by under a fiftieth of a step.
        const float shift = (bias - std::numeric_limits<T>::min() + 0.5f) * 64;
        if (gain > 0 && gain < 1.5f && std::abs(shift) < 8000) {
            const uint16_t factor = uint16_t(gain * 16384 + 0.5f);
            const int16_t offset = int16_t(std::lround(shift));
            for (int i = 0; i < n; ++i) {
                const int16_t value = int16_t(int16_t(uint32_t(uint16_t(levels[i] << 8)) * factor >> 16) + offset) >> 6;
                out[i] = T(std::min<int16_t>(std::max<int16_t>(value, 0), 255) + std::numeric_limits<T>::min());
            }
            return;
        }
    }
    for (int i = 0; i < n; ++i) out[i] = convert<T>(levels[i], gain, bias);
}

template <class T>
ALIGHT_INLINE void run(const Picture& source, const Letterbox& box, T* out, uint8_t* copy) {
    Resizer resizer(source, box.inner_width, box.inner_height);
    const int inner = box.inner_width * 3, outer = box.width * 3;
    std::vector<uint8_t> plain(inner + kSpare), swapped(inner + kSpare);
    const T pad = convert<T>(box.pad, box.gain, box.bias);
    for (int y = 0; y < box.inner_height; ++y, out += outer) {
        resizer.get(y, plain.data());
        if (box.swap) swap_channels(plain.data(), inner, swapped.data());
        store(box.swap ? swapped.data() : plain.data(), inner, box.gain, box.bias, out);
        std::fill(out + inner, out + outer, pad);
        if (copy) std::memcpy(copy + size_t(y) * inner, plain.data(), inner);
    }
    std::fill_n(out, size_t(box.height - box.inner_height) * outer, pad);
}

}  // namespace

ALIGHT_KERNEL void letterbox(const Picture& s, const Letterbox& b, float* out, uint8_t* copy) { run(s, b, out, copy); }
ALIGHT_KERNEL void letterbox(const Picture& s, const Letterbox& b, int8_t* out, uint8_t* copy) { run(s, b, out, copy); }
ALIGHT_KERNEL void letterbox(const Picture& s, const Letterbox& b, uint8_t* out, uint8_t* copy) { run(s, b, out, copy); }

}  // namespace alight
