add_library(doctest_main OBJECT doctest_main.cpp)

# What tests of any layer share. It uses nothing of kiln's.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})

# Tests of the inner layers, linked against them directly.
file(GLOB unit_sources CONFIGURE_DEPENDS vm/*.cpp compiler/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE doctest_main test_support kiln_targets rapidcheck)
add_test(NAME unit COMMAND unit_tests)

add_subdirectory(abi)
add_subdirectory(aot)
add_subdirectory(cuda)
add_subdirectory(fuzz)
add_subdirectory(guards)
add_subdirectory(vulkan)

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/test ${PROJECT_BINARY_DIR})
set_tests_properties(package PROPERTIES ENVIRONMENT CC=${CMAKE_C_COMPILER})
