add_executable(digits digits/digits.c)
target_link_libraries(digits PRIVATE kiln)
target_compile_options(digits PRIVATE -pedantic)
set_target_properties(digits PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(bilateral bilateral/bilateral.cpp bilateral/plain.c)
target_link_libraries(bilateral PRIVATE kiln_cpp kiln)
set_source_files_properties(bilateral/plain.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
set_target_properties(bilateral PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME bilateral COMMAND bilateral)
set_tests_properties(bilateral PROPERTIES ENVIRONMENT KILN_CACHE_DIR=)

add_executable(loader loader/loader.c)
target_link_libraries(loader PRIVATE kiln_loader)
target_compile_options(loader PRIVATE -pedantic)
set_target_properties(loader PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(engine)
