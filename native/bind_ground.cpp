#include "bindings.hpp"
#include "ground.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace alight {
namespace {

using Bytes = Dense<uint8_t>;

void require_picture(const Bytes& picture) {
    require(picture.ndim() == 3 && picture.shape(2) == 3 && picture.size(), "a picture must be height x width x 3");
}

Dense<bool> shadows(const Bytes& picture, const Dense<int32_t>& boxes, int contrast) {
    require_picture(picture);
    require(boxes.ndim() == 2 && boxes.shape(1) == 4, "wrong number of columns");
    const Packed packed{picture.data(), int(picture.shape(1)), int(picture.shape(0))};
    Dense<bool> out(boxes.shape(0));
    for (py::ssize_t i = 0; i < boxes.shape(0); ++i) {
        const auto side = [&](int k) { return std::clamp(boxes.at(i, k), -9, 1 << 20); };
        out.mutable_at(i) = is_shadow(packed, side(0), side(1), side(2), side(3), contrast);
    }
    return out;
}

Dense<bool> standing_out(const Bytes& picture, const Bytes& low, const Bytes& high, const Bytes& usual, float contrast,
                         bool either_way) {
    require_picture(picture);
    for (const Bytes& other : {low, high, usual}) require(other.size() == picture.size(), "the pictures differ in size");
    require(0 <= contrast && contrast < 256, "the contrast must be in levels");
    Dense<bool> out({picture.shape(0), picture.shape(1)});
    stand_out(picture.data(), low.data(), high.data(), usual.data(), out.size(), contrast, either_way, out.mutable_data());
    return out;
}

void blend_into(py::array_t<float, 0> held, py::array_t<double, 0> seen, const Floats& layers, const Dense<bool>& usable,
                const Doubles& matrix, double time, float trust, float settle, float memory) {
    require(held.ndim() == 3 && seen.ndim() == 2 && held.shape(0) == seen.shape(0) && held.shape(1) == seen.shape(1) &&
                held.shape(2) == 4 && held.strides(2) == 4 && held.strides(1) == 16 && seen.strides(1) == 8 &&
                held.strides(0) == 2 * seen.strides(0),
            "held and seen must be the same window of a map");
    require(usable.ndim() == 2 && layers.size() == 4 * usable.size() && matrix.size() == 9, "the frame's shapes differ");
    blend({layers.data(), usable.data(), int(usable.shape(1)), int(usable.shape(0)), matrix.data(), time, trust, settle, memory},
          {held.mutable_data(), seen.mutable_data(), int(seen.shape(0)), int(seen.shape(1)), seen.strides(0) / 8});
}

Floats distances(const Floats& points, const Floats& starts, const Floats& ends) {
    const auto from = rows_of<Point>(points), first = rows_of<Point>(starts), last = rows_of<Point>(ends);
    require(first.size() == last.size(), "each segment needs both ends");
    Floats out({from.size(), first.size()});
    to_segments(from, first, last, out.mutable_data());
    return out;
}

}  // namespace

void bind_ground(py::module_& module) {
    module.def("shadows", shadows, "picture"_a, "boxes"_a, "contrast"_a);
    module.def("stand_out", standing_out, "picture"_a, "low"_a, "high"_a, "usual"_a, "contrast"_a, "either_way"_a = false);
    module.def("blend", blend_into, "held"_a.noconvert(), "seen"_a.noconvert(), "layers"_a, "usable"_a, "matrix"_a,
               "time"_a, "trust"_a, "settle"_a, "memory"_a);
    module.def("to_segments", distances, "points"_a, "starts"_a, "ends"_a);
}

}  // namespace alight
