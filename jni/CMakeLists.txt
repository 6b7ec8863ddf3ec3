# Only the JDK's headers are needed, and they are the same for each architecture of one system.
find_program(CHSINK_JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
file(REAL_PATH "${CHSINK_JAVAC}" javac)
cmake_path(GET javac PARENT_PATH jdk_bin)
if(APPLE)
  execute_process(COMMAND /usr/libexec/java_home OUTPUT_VARIABLE mac_jdk
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_path(CHSINK_JNI_INCLUDE jni.h HINTS ${jdk_bin}/../include ${mac_jdk}/include
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)

file(GLOB jni_sources CONFIGURE_DEPENDS *.c)
add_library(chsink_jni SHARED ${jni_sources})
target_include_directories(chsink_jni SYSTEM PRIVATE ${CHSINK_JNI_INCLUDE}
                                                     ${CHSINK_JNI_INCLUDE}/${system})
target_link_libraries(chsink_jni PRIVATE chsink_static)
if(APPLE)
  target_link_options(chsink_jni PRIVATE "LINKER:-exported_symbol,_Java_*"
                      "LINKER:-exported_symbol,_JNI_OnLoad")
else()
  target_link_options(chsink_jni PRIVATE
                      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endif()
