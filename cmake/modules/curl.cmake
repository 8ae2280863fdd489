pkg_check_modules(CURL IMPORTED_TARGET libcurl>=7.87 libssl libcrypto zlib libbrotlidec libzstd)
if(CURL_FOUND)
  file(GLOB curl_sources CONFIGURE_DEPENDS host/services/curl/*.c)
  mcphost_module(curl SOURCES ${curl_sources} LIBRARIES PkgConfig::CURL)
endif()

# The fuzz target for tokens, which is declared later, signs them and fetches keys.
if(MCPHOST_FUZZ)
  cmake_language(DEFER CALL add_dependencies fuzz_token module_curl)
  cmake_language(DEFER CALL target_link_libraries fuzz_token PRIVATE PkgConfig::CRYPTO)
endif()
