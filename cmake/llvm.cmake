# kiln_llvm: the parts of LLVM 22 that kiln uses, linked statically.
find_program(LLVM_CONFIG llvm-config-22 REQUIRED)

function(llvm_config result)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output)
  set(${result} ${output} PARENT_SCOPE)
endfunction()

llvm_config(llvm_includes --includedir)
llvm_config(llvm_libraries --link-static --libfiles orcjit x86 aarch64 nvptx scalaropts)

add_library(kiln_llvm INTERFACE)
target_include_directories(kiln_llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(kiln_llvm INTERFACE ${llvm_libraries} -l:libz.a -l:libzstd.a ${CMAKE_DL_LIBS})
