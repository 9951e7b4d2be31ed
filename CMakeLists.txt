cmake_minimum_required(VERSION 3.25)
project(kiln VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -Wno-sign-compare -Wno-deprecated-declarations
                    -ffunction-sections -fdata-sections)
# The disk cache tells builds apart by their id.
add_link_options(-fuse-ld=lld -Wl,--gc-sections -Wl,--build-id)
# fmt 9 checks format strings with a consteval constructor that current Clang rejects inside fmt itself.
add_compile_definitions(FMT_CONSTEVAL=)

find_package(Threads REQUIRED)
include(cmake/llvm.cmake)

# Each layer is a library of all the sources in its folder, and sees only the layers below it.
function(kiln_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(kiln_${name} STATIC ${sources})
  target_include_directories(kiln_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(kiln_${name} PUBLIC ${ARGN})
endfunction()

kiln_layer(vm Threads::Threads ${CMAKE_DL_LIBS})
kiln_layer(compiler kiln_vm)
kiln_layer(targets kiln_compiler kiln_llvm -l:libSPIRV-Tools.a)

file(GLOB abi_sources CONFIGURE_DEPENDS abi/*.cpp)
add_library(kiln SHARED ${abi_sources})
target_include_directories(kiln PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/abi/include>)
target_link_libraries(kiln PRIVATE kiln_targets)
target_link_options(kiln PRIVATE -static-libstdc++ -static-libgcc -Wl,--no-undefined,-z,pack-relative-relocs
                    -Wl,--wrap=__cxa_atexit -Wl,--version-script=${PROJECT_SOURCE_DIR}/abi/exports.map)
set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# A package may carry libmimalloc.so.2 beside the library.
set_target_properties(kiln PROPERTIES BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN)

enable_testing()
add_subdirectory(tests)
add_subdirectory(bindings)
add_subdirectory(examples)
add_subdirectory(tests/bench)
include(cmake/package.cmake)
