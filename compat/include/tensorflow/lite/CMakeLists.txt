# For a project that builds TensorFlow Lite with add_subdirectory(TENSORFLOW/tensorflow/lite): let
# TENSORFLOW be compat/include, and the target `tensorflow-lite` is twite's.
cmake_minimum_required(VERSION 3.16)
project(tensorflow-lite LANGUAGES C CXX)
get_filename_component(here ${CMAKE_CURRENT_SOURCE_DIR} REALPATH)
get_filename_component(root ${here}/../../../.. ABSOLUTE)
add_subdirectory(${root} twite)
