add_executable(cpp_tests test.cpp)
target_link_libraries(cpp_tests PRIVATE doctest_main kiln_cpp kiln Threads::Threads)
target_compile_definitions(cpp_tests PRIVATE KILN_ROOT="${PROJECT_SOURCE_DIR}")
add_test(NAME cpp COMMAND cpp_tests)
set_tests_properties(cpp PROPERTIES ENVIRONMENT KILN_CACHE_DIR=)

add_executable(cpp_bench bench.cpp)
target_link_libraries(cpp_bench PRIVATE kiln_cpp kiln)
set_target_properties(cpp_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
