#include <sys/mman.h>

#include <cerrno>
#include <ctime>
#include <string>
#include <string_view>

#include "bindings.hpp"
#include "include/alight_shm.h"

namespace py = pybind11;

namespace alight {
namespace {

alight_shm* segment(const py::buffer_info& memory) {
    auto* shm = static_cast<alight_shm*>(memory.ptr);
    require(size_t(memory.size) >= sizeof *shm && shm->magic == ALIGHT_SHM_MAGIC && shm->version == ALIGHT_SHM_VERSION &&
                shm->capacity <= memory.size - sizeof *shm,
            "not an alight segment of a version that this release reads");
    return shm;
}

void format(const py::buffer& buffer) {
    const py::buffer_info memory = buffer.request(true);
    require(size_t(memory.size) > sizeof(alight_shm), "the segment is too small");
    const auto capacity = uint32_t(memory.size - sizeof(alight_shm));
    *static_cast<alight_shm*>(memory.ptr) = {ALIGHT_SHM_MAGIC, ALIGHT_SHM_VERSION, capacity, 0, 0, 0, 0, {}};
}

void write(const py::buffer& buffer, const py::bytes& bytes) {
    const py::buffer_info memory = buffer.request(true);
    const std::string_view payload = bytes;
    alight_shm* shm = segment(memory);
    require(payload.size() <= shm->capacity, "the value is larger than the segment");
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    alight_shm_write(shm, payload.data(), uint32_t(payload.size()), now.tv_sec * 1000000000ull + now.tv_nsec);
}

py::object read(const py::buffer& buffer) {
    const py::buffer_info memory = buffer.request();
    const alight_shm* shm = segment(memory);
    std::string payload;
    alight_shm header;
    for (int attempt = 0; attempt < 1000; ++attempt) {
        if (alight_shm_read(shm, &header, payload.data(), payload.size()))
            return py::make_tuple(header.sequence, header.written_ns * 1e-9, py::bytes(payload.data(), header.length));
        if (header.sequence == 0) break;
        if (header.length > payload.size() && header.length <= shm->capacity) payload.resize(header.length);
    }
    return py::none();
}

// Portable builds of Python are made against an old C library, so they have no os.memfd_create.
int unnamed_file() {
    const int fd = memfd_create("alight", MFD_CLOEXEC);
    if (fd < 0) {
        PyErr_SetFromErrno(PyExc_OSError);
        throw py::error_already_set();
    }
    return fd;
}

// The lock belongs to the open file, not the process, so a reader in the writer's process sees it too.
bool claim(int fd) {
    struct flock lock = {};
    lock.l_type = F_WRLCK;
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

}  // namespace

void bind_shm(py::module_& module) {
    module.def("shm_unnamed_file", unnamed_file);
    module.def("shm_format", format, py::arg("memory"));
    module.def("shm_write", write, py::arg("memory"), py::arg("payload"));
    module.def("shm_read", read, py::arg("memory"));
    module.def("shm_claim", claim, py::arg("fd"));
    module.def("shm_writer_alive", [](int fd) { return bool(alight_shm_writer_alive(fd)); }, py::arg("fd"));
}

}  // namespace alight
