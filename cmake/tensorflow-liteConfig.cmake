# Answers find_package(tensorflow-lite) with twite, for a project that names lib/twite/tflite as a
# prefix.
include(${CMAKE_CURRENT_LIST_DIR}/tensorflow-lite-targets.cmake)
