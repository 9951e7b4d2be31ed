# What a Vulkan device is asked to do, and what kiln does when it fails, seen through a spy in the loader's place.
find_library(VULKAN_LOADER vulkan REQUIRED)
add_library(vulkan_spy SHARED spy.cpp)
target_compile_definitions(vulkan_spy PRIVATE REAL_LOADER="${VULKAN_LOADER}")
set_target_properties(vulkan_spy PROPERTIES OUTPUT_NAME vulkan SOVERSION 1 CXX_VISIBILITY_PRESET default)

# A process loads one loader, so these tests get their own.
add_test(NAME vulkan_protocol
         COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR})
