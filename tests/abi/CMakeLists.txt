# These tests are a host: they see kiln.h and open the library at run time.
file(GLOB abi_test_sources CONFIGURE_DEPENDS *.cpp)
add_custom_command(OUTPUT digits.o COMMAND kiln_cli compile ${PROJECT_SOURCE_DIR}/examples/digits/digits.onnx
                   DEPENDS kiln kiln_cli)
add_executable(abi_tests ${abi_test_sources} digits.o)
# For the declarations of the C interface through which a host uses an LLVM of its own.
target_include_directories(abi_tests SYSTEM PRIVATE ${llvm_includes})
target_link_libraries(abi_tests PRIVATE doctest_main test_support kiln_loader Threads::Threads)
# The executable defines allocation functions for the library to bind to.
set_target_properties(abi_tests PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_dependencies(abi_tests kiln kiln_rt)
add_test(NAME abi COMMAND abi_tests --test-suite-exclude=guest)
# These fork from a process that has loaded nothing yet.
add_test(NAME guest COMMAND abi_tests --test-suite=guest)
# A disk cache would hide the compilations that the tests count.
set_tests_properties(abi guest PROPERTIES ENVIRONMENT "KILN_LIBRARY=$<TARGET_FILE:kiln>;KILN_CACHE_DIR=")
foreach(library kiln kiln_rt)
  add_test(NAME symbols_${library}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:${library}>
                   -DHEADER=${PROJECT_SOURCE_DIR}/abi/include/kiln/kiln.h
                   -DLOADER=${PROJECT_SOURCE_DIR}/bindings/c/include/kiln/loader.h
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
add_test(NAME baseline COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/baseline/abi check)
add_test(NAME baseline_sensitivity COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/baseline/test)
