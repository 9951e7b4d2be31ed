# A build for another platform makes only libkiln_rt.

# The libraries that it uses are headers alone. They are taken from this machine, without the folder that they lie in.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed)
file(MAKE_DIRECTORY ${borrowed})
foreach(header fmt/core.h vk_video/vulkan_video_codecs_common.h vulkan/vulkan_core.h xxhash.h)
  string(REGEX MATCH "^[^/]+" name ${header})
  find_path(folder_of_${name} ${header} PATHS /usr/include /usr/local/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${folder_of_${name}}/${name} ${borrowed}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${borrowed})

# Nobody edits in such a build, and most of its time would go into reading the same headers for each file.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# Its system headers define too many macros for that.
set_source_files_properties(vm/system.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
