find_package(Iconv REQUIRED)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_executable(chsink_cli ${cli_sources})
set_target_properties(chsink_cli PROPERTIES OUTPUT_NAME chsink)
target_include_directories(chsink_cli PRIVATE .)
target_link_libraries(chsink_cli PRIVATE chsink_static CURL::libcurl ZLIB::ZLIB Iconv::Iconv)
install(TARGETS chsink_cli)

if(CHSINK_TESTS)
  enable_testing()
  foreach(name insert select commands replay rerun create_table dataset)
    add_test(NAME cli_${name}_test
             COMMAND ${PROJECT_SOURCE_DIR}/tests/cli/${name}_test.sh $<TARGET_FILE:chsink_cli>)
    set_tests_properties(cli_${name}_test PROPERTIES LABELS cli TIMEOUT 300)
  endforeach()
endif()
