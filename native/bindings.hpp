#pragma once

#include <pybind11/pybind11.h>

namespace alight {

inline void require(bool holds, const char* message) {
    if (!holds) throw pybind11::value_error(message);
}

void bind_kernels(pybind11::module_& module);
void bind_shm(pybind11::module_& module);

}  // namespace alight
