#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
    alight::bind_ground(module);
    alight::bind_kernels(module);
    alight::bind_shm(module);
}
