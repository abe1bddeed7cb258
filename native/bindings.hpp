#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace alight {

inline void require(bool holds, const char* message) {
    if (!holds) throw pybind11::value_error(message);
}

template <class T>
using Dense = pybind11::array_t<T, pybind11::array::c_style>;
using Floats = pybind11::array_t<float, pybind11::array::c_style | pybind11::array::forcecast>;
using Doubles = pybind11::array_t<double, pybind11::array::c_style | pybind11::array::forcecast>;

template <class Row>
std::vector<Row> rows_of(const Floats& array) {
    require(array.ndim() == 2 && array.shape(1) * sizeof(float) == sizeof(Row), "wrong number of columns");
    const auto* first = reinterpret_cast<const Row*>(array.data());
    return {first, first + array.shape(0)};
}

void bind_ground(pybind11::module_& module);
void bind_kernels(pybind11::module_& module);
void bind_shm(pybind11::module_& module);

}  // namespace alight
