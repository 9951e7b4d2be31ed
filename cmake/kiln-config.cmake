include(${CMAKE_CURRENT_LIST_DIR}/kiln-targets.cmake)
