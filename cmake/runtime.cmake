# libkiln_rt: kiln.h without the compiler, from the very objects that libkiln has.
kiln_layer(no_compiler SOURCES ${abi/rt_sources} USES kiln_abi)

set(runtime_objects
    $<TARGET_OBJECTS:kiln_no_compiler> $<TARGET_OBJECTS:kiln_abi> $<TARGET_OBJECTS:kiln_devices>
    "$<FILTER:$<TARGET_OBJECTS:kiln_vm>,EXCLUDE,/vm/(disk_cache|mimalloc_heap|private_folder)[.]>")

add_library(kiln_rt SHARED ${runtime_objects})
target_link_libraries(kiln_rt PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
kiln_export_abi(kiln_rt)
