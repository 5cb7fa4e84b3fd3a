# Linking this gives TensorFlow Lite's headers, once the layouts of their structs have been checked.
add_library(twite_tflite_headers OBJECT layout.c)
target_include_directories(twite_tflite_headers PUBLIC include)

add_subdirectory(c_api)
add_subdirectory(delegate)
