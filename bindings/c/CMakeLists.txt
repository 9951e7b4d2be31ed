# kiln_loader: loader.h and kiln.h, for a client that opens the library itself.
add_library(kiln_loader INTERFACE)
target_include_directories(kiln_loader INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                 $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/abi/include>)
target_link_libraries(kiln_loader INTERFACE ${CMAKE_DL_LIBS})

add_executable(c_bench bench.c)
target_link_libraries(c_bench PRIVATE kiln_loader)
