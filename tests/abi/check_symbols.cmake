# cmake -DNM=nm -DLIBRARY=libkiln.so -DHEADER=kiln.h -DLOADER=loader.h -P check_symbols.cmake

function(dynamic_symbols result option)
  execute_process(COMMAND ${NM} -D ${option} --format=just-symbols ${LIBRARY}
                  OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" symbols "${output}")
  list(SORT symbols)
  set(${result} ${symbols} PARENT_SCOPE)
endfunction()

file(READ ${HEADER} header)
string(REGEX MATCHALL "\nKILN_API [^(]+" declared "${header}")
list(TRANSFORM declared REPLACE "^.* (kiln_[a-z0-9_]+)$" "\\1")
list(SORT declared)

dynamic_symbols(exported --defined-only)
if(NOT exported STREQUAL declared)
  message(FATAL_ERROR "The library should export the functions of kiln.h and nothing else.\n"
                      "Declared: ${declared}\nExported: ${exported}")
endif()

file(READ ${LOADER} loader)
string(REGEX MATCHALL " X\\([a-z0-9_]+\\)" listed "${loader}")
list(TRANSFORM listed REPLACE " X\\((.*)\\)" "kiln_\\1")
list(SORT listed)
if(NOT listed STREQUAL declared)
  message(FATAL_ERROR "loader.h should list the functions of kiln.h.\nDeclared: ${declared}\nListed: ${listed}")
endif()

# An imported operator new or delete would bind to mimalloc's in a host that is not written in C++.
dynamic_symbols(imported --undefined-only)
list(FILTER imported INCLUDE REGEX "^_Z(nw|na|dl|da)")
if(imported)
  message(FATAL_ERROR "The library should carry its own operator new and delete, but imports ${imported}")
endif()
