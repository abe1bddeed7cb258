#include <pybind11/stl.h>

#include <cmath>
#include <cstring>
#include <optional>

#include "bindings.hpp"
#include "boxes.hpp"
#include "graph.hpp"
#include "regions.hpp"
#include "resize.hpp"
#include "tracker.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace alight {
namespace {

using Quantisation = std::pair<float, float>;

template <class Work>
auto without_gil(Work work) {
    py::gil_scoped_release released;
    return work();
}

Floats array_of(const std::vector<Box>& boxes) {
    return Floats({py::ssize_t(boxes.size()), py::ssize_t(6)}, reinterpret_cast<const float*>(boxes.data()));
}

Dense<int32_t> array_of(const std::vector<int32_t>& values) { return Dense<int32_t>(values.size(), values.data()); }

template <class T>
void letterbox_into(py::array_t<uint8_t, 0> picture, Dense<T> out, std::pair<int, int> inner, bool swap, float gain,
                    float bias, float pad, std::optional<Dense<uint8_t>> copy) {
    const auto [width, height] = inner;
    require(picture.ndim() == 3 && picture.shape(2) == 3 && picture.size(), "the picture must be height x width x 3");
    require(out.ndim() == 3 && out.shape(2) == 3, "the output must be height x width x 3");
    require(0 < width && width <= out.shape(1) && 0 < height && height <= out.shape(0), "the inner size does not fit");
    require(!copy || copy->size() == py::ssize_t(width) * height * 3, "the copy must have the inner size");
    if (picture.strides(2) != 1 || picture.strides(1) != 3) picture = Dense<uint8_t>::ensure(picture);
    const Picture source{picture.data(), int(picture.shape(1)), int(picture.shape(0)), picture.strides(0)};
    const Letterbox box{int(out.shape(1)), int(out.shape(0)), width, height, swap, gain, bias, pad};
    T* target = out.mutable_data();
    uint8_t* second = copy ? copy->mutable_data() : nullptr;
    without_gil([&] { letterbox(source, box, target, second); });
}

template <class T>
Floats decode_grids(Dense<T> heat, Quantisation heat_q, Dense<T> shape, Quantisation shape_q, float min_score) {
    require(heat.ndim() == 3 && shape.ndim() == 3 && shape.shape(2) == 4 && heat.shape(0) == shape.shape(0) &&
                heat.shape(1) == shape.shape(1),
            "heat and shape must be grids of one size, with 4 channels in shape");
    const int rows = int(heat.shape(0)), columns = int(heat.shape(1));
    const Grid<T> scores{heat.data(), rows, columns, int(heat.shape(2)), heat_q.first, heat_q.second};
    const Grid<T> shapes{shape.data(), rows, columns, 4, shape_q.first, shape_q.second};
    return array_of(without_gil([&] { return decode(scores, shapes, min_score); }));
}

template <class T>
Floats regions_of(Dense<T> heat, Quantisation q, int rows, int columns, float edge) {
    require(heat.ndim() == 3 && 0 < rows && rows <= heat.shape(0) && 0 < columns && columns <= heat.shape(1),
            "heat must be a grid of at least those rows and columns");
    require(0 < edge && edge < 1, "the edge must be a score between 0 and 1");
    const Grid<T> grid{heat.data(), int(heat.shape(0)), int(heat.shape(1)), int(heat.shape(2)), q.first, q.second};
    return array_of(without_gil([&] { return regions(grid, rows, columns, edge); }));
}

Floats suppress_rows(const Floats& array, float max_iou, bool vote, float max_inside) {
    auto boxes = rows_of<Box>(array);
    return array_of(without_gil([&] { return suppress(std::move(boxes), max_iou, vote, max_inside); }));
}

Dense<int32_t> associate_rows(const Floats& expected, const Floats& found, float min_iou) {
    const auto tracks = rows_of<Box>(expected), boxes = rows_of<Box>(found);
    return array_of(without_gil([&] { return associate(tracks, boxes, min_iou); }));
}

Dense<int64_t> track(Tracker& tracker, const Floats& array, double time, const std::optional<Doubles>& motion) {
    require(std::isfinite(time), "a frame's time must be finite");
    require(!motion || motion->size() == 9, "the motion must be a 3x3 homography");
    const auto boxes = rows_of<Box>(array);
    const std::vector<int64_t> ids = tracker.update(boxes, time, motion ? motion->data() : nullptr);
    return Dense<int64_t>(ids.size(), ids.data());
}

py::tuple graph_of(const Floats& array, float radius) {
    const auto points = rows_of<Point>(array);
    require(radius >= 0, "the radius must not be negative");
    for (const Point& point : points) require(std::isfinite(point.x) && std::isfinite(point.y), "points must be finite");
    const Graph graph = without_gil([&] { return crowd_graph(points, radius); });
    return py::make_tuple(array_of(graph.degree), array_of(graph.group), graph.clustering);
}

// Outputs are never converted: the result would go into a temporary copy.
template <class T>
void bind_letterbox(py::module_& module) {
    module.def("letterbox", letterbox_into<T>, "picture"_a, "out"_a.noconvert(), "inner"_a, "swap"_a = false,
               "gain"_a = 1.0f, "bias"_a = 0.0f, "pad"_a = 0.0f, "copy"_a.noconvert() = py::none());
}

template <class T>
void bind_decode(py::module_& module) {
    module.def("decode", decode_grids<T>, "heat"_a, "heat_quantisation"_a, "shape"_a, "shape_quantisation"_a, "min_score"_a);
    module.def("regions", regions_of<T>, "heat"_a, "quantisation"_a, "rows"_a, "columns"_a, "edge"_a);
}

}  // namespace

void bind_kernels(py::module_& module) {
    bind_letterbox<int8_t>(module), bind_letterbox<uint8_t>(module), bind_letterbox<float>(module);
    bind_decode<int8_t>(module), bind_decode<float>(module);
    module.def("suppress", suppress_rows, "boxes"_a, "max_iou"_a, "vote"_a = false, "max_inside"_a = 2);
    module.def("associate", associate_rows, "expected"_a, "found"_a, "min_iou"_a);
    module.def("crowd_graph", graph_of, "points"_a, "radius"_a);
    py::class_<Tracker>(module, "Tracker")
        .def(py::init<float, float, double>(), "strong"_a, "weak"_a, "agility"_a = 1.0)
        .def("update", track, "boxes"_a, "time"_a, "motion"_a)
        .def("speed", &Tracker::speed, "track"_a)
        .def("forget", &Tracker::forget)
        .def_readonly_static("LOST_SECONDS", &Tracker::kLostSeconds);
}

}  // namespace alight
