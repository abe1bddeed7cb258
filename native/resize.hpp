#pragma once

#include <cstddef>
#include <cstdint>

namespace alight {

// Three interleaved channels; rows may lie any distance apart.
struct Picture {
    const uint8_t* data;
    int width, height;
    std::ptrdiff_t row_stride;
};

struct Letterbox {
    int width, height;              // of the whole output
    int inner_width, inner_height;  // of the picture, which sits at the top left
    bool swap;                      // reverse the channel order
    float gain, bias, pad;          // output = level * gain + bias; the margin holds the level `pad`
};

// Shrinks by averaging areas, and enlarges by linear interpolation. If `copy` is not null it gets the
// resized picture itself, inner_height x inner_width x 3 in the source's channel order.
void letterbox(const Picture& source, const Letterbox& box, float* out, uint8_t* copy);
void letterbox(const Picture& source, const Letterbox& box, int8_t* out, uint8_t* copy);
void letterbox(const Picture& source, const Letterbox& box, uint8_t* out, uint8_t* copy);

}  // namespace alight
