#include "client/failure.h"

#include <string.h>

chs_failure chs_classify_transfer_error(CURLcode code, const char *detail, bool has_sent_body) {
    chs_failure failure = {
        .is_retriable = true, .is_endpoint_down = true, .wrote_nothing = !has_sent_body};
    switch (code) {
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_NOT_BUILT_IN:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CIPHER:
    case CURLE_SSL_CACERT_BADFILE: failure.is_retriable = false; break;
    default: break;
    }
    /* These have no code of their own: a rejected client certificate, and HTTPS to an HTTP port. */
    bool is_alert = strstr(detail, "alert") != NULL;
    if ((is_alert && strstr(detail, "certificate") != NULL) ||
        strstr(detail, "unknown ca") != NULL || strstr(detail, "wrong version number") != NULL)
        failure.is_retriable = false;
    return failure;
}

chs_failure chs_classify_http_status(long http_status) {
    if (http_status == CHS_HTTP_CONTENT_TOO_LARGE)
        return (chs_failure){.wrote_nothing = true, .cause = CHS_CAUSE_REQUEST_TOO_LARGE};
    if (http_status == 401 || http_status == 403)
        return (chs_failure){.cause = CHS_CAUSE_LOGIN_FAILED};
    bool is_retriable =
        http_status >= 500 || http_status == 408 || http_status == 429 || http_status / 100 == 2;
    return (chs_failure){.is_retriable = is_retriable,
                         .is_endpoint_down = is_retriable,
                         .wrote_nothing = http_status == 429};
}
