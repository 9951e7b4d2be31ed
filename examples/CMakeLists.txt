add_executable(digits digits/digits.c)
target_link_libraries(digits PRIVATE kiln)
target_compile_options(digits PRIVATE -pedantic)
set_target_properties(digits PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
