# kiln_cpp: the C++ wrapper and kiln.h. A client also links kiln, unless it opens the library itself.
add_library(kiln_cpp INTERFACE)
target_include_directories(kiln_cpp INTERFACE cpp/include ${PROJECT_SOURCE_DIR}/abi/include)

add_subdirectory(c)
add_subdirectory(cli)
add_subdirectory(cpp)

# The Python package needs the environment that ./dev build sets up.
if(EXISTS ${PROJECT_SOURCE_DIR}/.venv/installed.txt)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  add_subdirectory(python)
endif()
