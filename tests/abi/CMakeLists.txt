# These tests are a host: they see kiln.h and open the library at run time.
file(GLOB abi_test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(abi_tests ${abi_test_sources})
target_include_directories(abi_tests PRIVATE ${PROJECT_SOURCE_DIR}/abi/include)
target_link_libraries(abi_tests PRIVATE doctest_main test_support Threads::Threads ${CMAKE_DL_LIBS})
# The executable defines allocation functions for the library to bind to.
set_target_properties(abi_tests PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_dependencies(abi_tests kiln)
add_test(NAME abi COMMAND abi_tests)
# A disk cache would hide the compilations that the tests count.
set_tests_properties(abi PROPERTIES ENVIRONMENT "KILN_LIBRARY=$<TARGET_FILE:kiln>;KILN_CACHE_DIR=")
add_test(NAME symbols
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:kiln>
                 -DHEADER=${PROJECT_SOURCE_DIR}/abi/include/kiln/kiln.h
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
