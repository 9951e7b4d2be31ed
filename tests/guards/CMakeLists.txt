# The numerical tests again, on the CPU, with every buffer between inaccessible pages.
add_library(guarded_kiln MODULE fenced_memory.cpp guarded_kiln.cpp)
target_include_directories(guarded_kiln PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(guarded_kiln PRIVATE kiln)

add_test(NAME guards
         COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -m pytest --quiet --capture=sys -k cpu test_bounds.py
                 test_cases.py test_differential.py test_ops.py test_schedules.py test_updates.py
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/python)
set_tests_properties(guards PROPERTIES ENVIRONMENT KILN_LIBRARY=$<TARGET_FILE:guarded_kiln>)
