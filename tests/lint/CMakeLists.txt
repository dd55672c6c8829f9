warpspy_script_test(includes python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_includes.py)
