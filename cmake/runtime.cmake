# libkiln_rt: kiln.h without the compiler, from the very objects that libkiln has.
kiln_layer(no_compiler SOURCES ${abi/rt_sources} USES kiln_abi)

set(runtime_objects $<TARGET_OBJECTS:kiln_no_compiler> $<TARGET_OBJECTS:kiln_abi> $<TARGET_OBJECTS:kiln_devices>
                    "$<FILTER:$<TARGET_OBJECTS:kiln_vm>,EXCLUDE,${only_with_compiler}>")

add_library(kiln_rt SHARED ${runtime_objects})
target_link_libraries(kiln_rt PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
kiln_export_abi(kiln_rt)

add_library(kiln_rt_static STATIC ${runtime_objects})
set_target_properties(kiln_rt_static PROPERTIES OUTPUT_NAME kiln_rt)
target_include_directories(kiln_rt_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/abi/include>)
# These are named so that a project in C alone can link it.
target_link_libraries(kiln_rt_static INTERFACE stdc++ m ${CMAKE_DL_LIBS})
