#include <sys/select.h>

#include <curl/curl.h>

// Swift cannot call variadic functions.
static inline void curl_set_number(CURL *easy, CURLoption option, long value) { curl_easy_setopt(easy, option, value); }

static inline void curl_set_pointer(CURL *easy, CURLoption option, const void *value) {
    curl_easy_setopt(easy, option, value);
}

static inline void curl_set_writer(CURL *easy, curl_write_callback writer, void *context) {
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, writer);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, context);
}

static inline long curl_response_status(CURL *easy) {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

// In seconds, whether the answer gave those or a date. It is zero if the answer gave neither.
static inline long curl_retry_after(CURL *easy) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    return seconds;
}

static inline void curl_set_loop(CURLM *multi, curl_socket_callback watch, curl_multi_timer_callback timer, void *context) {
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, context);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, context);
}
