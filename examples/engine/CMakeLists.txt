# Nothing else needs these, so the library builds without them.
find_package(SDL2 QUIET)
find_package(Vulkan QUIET)
if(NOT SDL2_FOUND OR NOT Vulkan_GLSLANG_VALIDATOR_EXECUTABLE)
  return()
endif()

# The shaders become headers now, so that the sources can be linted before a build.
foreach(stage vert frag)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fish.${stage})
  execute_process(COMMAND ${Vulkan_GLSLANG_VALIDATOR_EXECUTABLE} --quiet -V --vn fish_${stage} -o shader.h
                          ${CMAKE_CURRENT_SOURCE_DIR}/fish.${stage}
                  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
  configure_file(${CMAKE_CURRENT_BINARY_DIR}/shader.h fish.${stage}.h COPYONLY)
endforeach()

add_executable(engine crowd.cpp display.cpp filter.cpp gpu.cpp jobs.cpp main.cpp models.cpp scene.cpp)
target_include_directories(engine SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(engine PRIVATE kiln_cpp kiln_loader SDL2::SDL2 Vulkan::Vulkan Threads::Threads)
# It links no kiln, and finds the library beside itself.
add_dependencies(engine kiln)
set_target_properties(engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH $ORIGIN)
