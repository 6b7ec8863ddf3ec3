/* Applies the options to a libcurl handle: credentials, TLS, proxy and timeouts. */
#pragma once

#include <curl/curl.h>

#include "config/config.h"

/* `secret` is the password or access token. Adds the headers that each request needs to `headers`,
 * which the caller frees. */
chsink_status chs_curl_configure(CURL *curl, const chsink_config *config, const char *secret,
                                 struct curl_slist **headers, chsink_error *error);
