# test_armnn.py runs this. It is C++14, as Arm NN's own programs are.
add_executable(armnn_client client.cpp)
target_link_libraries(armnn_client PRIVATE twite::armnn Threads::Threads)
target_compile_options(armnn_client PRIVATE -O0)
set_target_properties(armnn_client PROPERTIES CXX_STANDARD 14)
