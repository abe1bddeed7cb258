cmake_minimum_required(VERSION 3.18...3.31)
project(alight LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
    native/module.cpp native/bind_kernels.cpp native/bind_ground.cpp native/bind_shm.cpp
    native/resize.cpp native/boxes.cpp native/graph.cpp native/ground.cpp native/regions.cpp native/tracker.cpp)
target_compile_features(_core PRIVATE cxx_std_17)
# A file of bindings takes about 470 MB to compile, and a Pi 3B has four cores but 1 GB.
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR jobs "1 + ${megabytes} / 1024")
set_property(GLOBAL PROPERTY JOB_POOLS compiling=${jobs})
set_source_files_properties(native/module.cpp native/bind_kernels.cpp native/bind_ground.cpp native/bind_shm.cpp
    PROPERTIES COMPILE_OPTIONS -Os)
set_target_properties(_core PROPERTIES JOB_POOL_COMPILE compiling)
# Without -fno-trapping-math GCC will not vectorise loops that compare floats.
target_compile_options(_core PRIVATE -O3 -Wall -Wextra -fno-trapping-math -fno-math-errno)

install(TARGETS _core DESTINATION alight)
install(FILES native/include/alight_shm.h DESTINATION alight/include)
install(DIRECTORY models/ DESTINATION alight/models)
