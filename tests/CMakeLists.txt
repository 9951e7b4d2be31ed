add_library(doctest_main OBJECT doctest_main.cpp)

# Tests of the inner layers, linked against them directly.
file(GLOB unit_sources CONFIGURE_DEPENDS vm/*.cpp compiler/*.cpp)
add_executable(unit_tests ${unit_sources})
if(TARGET kiln_targets)
target_link_libraries(unit_tests PRIVATE doctest_main kiln_targets)
else()
target_link_libraries(unit_tests PRIVATE doctest_main kiln_compiler)
endif()
