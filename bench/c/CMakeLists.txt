add_executable(c_api_benchmark c_api_benchmark.c events.c)
target_include_directories(c_api_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(c_api_benchmark PRIVATE chsink_static)
