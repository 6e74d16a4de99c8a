#include "client/push/endpoint.h"

#include <curl/curl.h>
#include <poll.h>

#include "client/push/api.h"
#include "client/push/credentials.h"
#include "common/clock.h"
#include "common/error.h"

#define URL_MAX_BYTES 4096
#define NAME_MAX_BYTES 150
/* Messages quote at most QUOTE_MAX_BYTES of a response. Far more is kept, because
 * credentials_redact() would not recognize a token that was cut in two. */
#define ANSWER_MAX_BYTES (64 << 10)
#define QUOTE_MAX_BYTES 500
/* Without HTTP/2, each request in flight has a connection. They stay open for the next interval. */
#define KEPT_CONNECTIONS 64L
#define POLL_MS 250
#define PAUSE_MAX_SECONDS 3600
/* After an interrupt, a request gets this long to finish. The server may store an aborted request,
 * which would then be sent twice. */
#define STOP_GRACE_NS (3 * NS_PER_S)

struct endpoint {
    const struct push_settings *settings;
    const struct api *api;
    char *url;
    CURLM *multi;
    GQueue answers; /* of requests that could not start */
    int interrupt_fd;
    int64_t interrupted_ns;
};

struct request {
    struct answer *answer;
    struct credentials *credentials; /* or NULL */
    struct curl_slist *headers;
    GBytes *body;
    CURL *curl;
    GString *text; /* of the response */
    char failure[CURL_ERROR_SIZE];
};

static bool is_loopback(const char *host)
{
    return g_ascii_strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}

/* Error messages omit the URL, because it may contain a password. */
static bool choose_url(struct endpoint *endpoint, GError **error)
{
    const struct push_settings *settings = endpoint->settings;
    g_autofree char *typed = g_strstrip(g_strdup(settings->url));
    bool is_plain = strlen(typed) <= URL_MAX_BYTES;
    for (const char *at = typed; *at; at++)
        is_plain = is_plain && g_ascii_isgraph(*at);
    g_autoptr(GUri) uri = is_plain ? g_uri_parse(typed, G_URI_FLAGS_ENCODED, NULL) : NULL;
    if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) ||
        !g_strv_contains((const char *const[]){"http", "https", NULL}, g_uri_get_scheme(uri)))
        return error_set(error, ERROR_USAGE, "that is not a URL like https://HOST:PORT");
    if (g_uri_get_userinfo(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_set(error, ERROR_USAGE,
                         "every user can read the URL, so it takes no password, ? or #: use "
                         "--token-file and --auth-user");

    bool is_secure = strcmp(g_uri_get_scheme(uri), "https") == 0;
    if (settings->ca_file && !is_secure)
        return error_set(error, ERROR_USAGE, "--ca-file needs a URL that starts with https://");
    if (settings->token_file && !is_secure && !is_loopback(g_uri_get_host(uri)))
        settings->warn("the token travels unencrypted: use https://");

    for (size_t length = strlen(typed); typed[length - 1] == '/'; length--)
        typed[length - 1] = '\0';
    endpoint->api = api_choose(settings->api, typed, error);
    if (!endpoint->api)
        return false;
    bool has_path = g_str_has_suffix(typed, endpoint->api->path);
    endpoint->url = g_strconcat(typed, has_path ? "" : endpoint->api->path, NULL);
    return true;
}

static bool check_name(const char *flag, const char *name, const char *marks, GError **error)
{
    if (!name)
        return true;
    bool is_valid = *name && strlen(name) <= NAME_MAX_BYTES;
    for (; *name; name++)
        is_valid = is_valid && (g_ascii_isalnum(*name) || strchr(marks, *name));
    return is_valid || error_set(error, ERROR_USAGE, "%s takes 1 to %d letters, digits and %s",
                                 flag, NAME_MAX_BYTES, marks);
}

static bool check_access(const struct push_settings *settings, GError **error)
{
    if (!check_name("--tenant", settings->tenant, "!-_.*'()", error) ||
        !check_name("--auth-user", settings->auth_user, "-_.@+=$\\/", error))
        return false;
    if (settings->auth_user && !settings->token_file)
        return error_set(error, ERROR_USAGE, "--auth-user needs its password in a --token-file");
    if (settings->ca_file && access(settings->ca_file, R_OK) < 0)
        return error_from_errno(error, "cannot read %s", settings->ca_file);
    if (!settings->token_file)
        return true;
    scoped(credentials) credentials = credentials_read(settings->token_file, NULL, error);
    return credentials != NULL;
}

static size_t on_answer(char *data, size_t, size_t size, void *context)
{
    GString *answer = context;
    g_string_append_len(answer, data, (gssize)MIN(size, ANSWER_MAX_BYTES - answer->len));
    return size;
}

static int on_progress(void *context, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    struct endpoint *endpoint = context;
    struct pollfd interrupt = {endpoint->interrupt_fd, POLLIN, 0};
    if (!endpoint->interrupted_ns && poll(&interrupt, 1, 0) > 0)
        endpoint->interrupted_ns = clock_boot_ns();
    return endpoint->interrupted_ns && clock_boot_ns() > endpoint->interrupted_ns + STOP_GRACE_NS;
}

/* By default libcurl verifies the certificate and its name, and follows no redirect. */
static void configure(struct endpoint *endpoint, struct request *request)
{
    CURL *curl = request->curl;
    curl_easy_setopt(curl, CURLOPT_PRIVATE, request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(request->body, NULL));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     (curl_off_t)g_bytes_get_size(request->body));
    curl_easy_setopt(curl, CURLOPT_URL, endpoint->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "profd/" PROFD_VERSION);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(endpoint->settings->timeout_ns / NS_PER_MS));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, request->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request->text);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, endpoint);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (endpoint->settings->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->settings->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

struct endpoint *endpoint_new(const struct push_settings *settings, int interrupt_fd,
                              GError **error)
{
    scoped(endpoint) endpoint = g_new0(struct endpoint, 1);
    endpoint->settings = settings;
    endpoint->interrupt_fd = interrupt_fd;
    if (!choose_url(endpoint, error) || !check_access(settings, error))
        return NULL;
    endpoint->multi = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
    if (!endpoint->multi)
        return error_set(error, ERROR_FAILED, "libcurl does not start: reinstall it");
    curl_multi_setopt(endpoint->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    return g_steal_pointer(&endpoint);
}

void endpoint_free(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    curl_multi_cleanup(endpoint->multi);
    g_free(endpoint->url);
    g_free(endpoint);
}

const char *endpoint_url(const struct endpoint *endpoint)
{
    return endpoint->url;
}

void answer_free(struct answer *answer)
{
    if (!answer)
        return;
    g_clear_error(&answer->cause);
    g_free(answer);
}

static struct curl_slist *make_headers(const struct endpoint *endpoint,
                                       const struct credentials *credentials)
{
    g_autofree char *type = g_strconcat("Content-Type: ", endpoint->api->content_type, NULL);
    g_autofree char *tenant = g_strconcat("X-Scope-OrgID: ", endpoint->settings->tenant, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, type);
    headers = curl_slist_append(headers, "Connect-Protocol-Version: 1");
    if (endpoint->settings->tenant)
        headers = curl_slist_append(headers, tenant);
    if (credentials)
        headers = curl_slist_append(headers, credentials->header);
    return headers;
}

void endpoint_start(struct endpoint *endpoint, const struct upload *upload, guint number)
{
    struct answer *answer = g_new(struct answer, 1);
    *answer = (struct answer){upload, number, .outcome = OUTCOME_TRANSIENT};
    /* Read the token for each request, because tokens are rotated. The file may be briefly empty
     * during a rotation, so a failure is transient. */
    const struct push_settings *settings = endpoint->settings;
    struct credentials *credentials = NULL;
    if (settings->token_file)
        credentials = credentials_read(settings->token_file, settings->auth_user, &answer->cause);
    if (answer->cause) {
        g_queue_push_tail(&endpoint->answers, answer);
        return;
    }
    struct request *request = g_new(struct request, 1);
    *request = (struct request){answer,
                                credentials,
                                make_headers(endpoint, credentials),
                                endpoint->api->encode(upload),
                                curl_easy_init(),
                                .text = g_string_new(NULL)};
    configure(endpoint, request);
    if (curl_multi_add_handle(endpoint->multi, request->curl) != CURLM_OK)
        g_error("out of memory");
}

static enum outcome classify_failure(const struct request *request, CURLcode code, GError **error)
{
    const char *cause = *request->failure ? request->failure : curl_easy_strerror(code);
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        error_set(error, ERROR_FAILED, "%s: check the URL, or name its authority with --ca-file",
                  cause);
        return OUTCOME_PERMANENT;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        error_set(error, ERROR_FAILED, "%s: check the URL", cause);
        return OUTCOME_PERMANENT;
    default:
        error_set(error, ERROR_FAILED, "%s", cause);
        return OUTCOME_TRANSIENT;
    }
}

/* Pyroscope answers 429 both when it is busy and when a limit bars a series until someone raises
 * it. Only its words tell them apart. */
static enum outcome classify_limit(const char *text, int64_t pause_ns)
{
    if (strstr(text, "series limit exceeded") || strstr(text, "reached for usage group"))
        return OUTCOME_BARRED;
    bool is_for_all = pause_ns || strstr(text, "rate limit") || strstr(text, "next reset");
    return is_for_all ? OUTCOME_TRANSIENT : OUTCOME_LIMITED;
}

static enum outcome classify_status(long status, const char *text, const struct answer *answer)
{
    if (status == 429)
        return classify_limit(text, answer->pause_ns);
    if (status == 408 || status == 425 || (status >= 500 && status != 501 && status != 505))
        return OUTCOME_TRANSIENT;
    if (status != 400 && status != 413 && status != 422)
        return OUTCOME_PERMANENT;
    /* Pyroscope gives the same message for a recent profile if this machine's clock is wrong, so
     * only an old profile counts as too old. */
    bool is_fresh = clock_unix_ns() - answer->upload->range.until_ns < 300 * NS_PER_S;
    return !is_fresh && strstr(text, "outside of ingestion window") ? OUTCOME_TOO_OLD
                                                                    : OUTCOME_REFUSED;
}

static enum outcome classify_response(struct request *request, GError **error)
{
    if (request->credentials)
        credentials_redact(request->credentials, request->text);
    curl_off_t seconds = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RETRY_AFTER, &seconds);
    request->answer->pause_ns = CLAMP(seconds, 0, PAUSE_MAX_SECONDS) * NS_PER_S;
    long status = 0;
    const char *type = NULL;
    curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(request->curl, CURLINFO_CONTENT_TYPE, &type);
    bool is_page = type && g_str_has_prefix(type, "text/html");
    /* An HTML page is not a success: Parca answers an unknown path with its web page, and so do
     * login proxies. */
    if (status / 100 == 2 && !is_page)
        return OUTCOME_ACCEPTED;

    enum outcome outcome = classify_status(status, request->text->str, request->answer);
    const char *advice = "";
    if (status == 401 || status == 403)
        advice = ": check --token-file, --auth-user and --tenant";
    else if (outcome == OUTCOME_PERMANENT)
        advice = ": check the URL and --api";
    const char *quote = is_page ? "a web page" : g_strstrip(request->text->str);
    error_set(error, ERROR_FAILED, "the server answered %ld (%.*s)%s", status, QUOTE_MAX_BYTES,
              *quote ? quote : "no reason given", advice);
    return outcome;
}

static struct answer *finish_request(struct endpoint *endpoint, CURL *curl, CURLcode code)
{
    g_autofree struct request *request = NULL;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &request);
    struct answer *answer = request->answer;
    answer->outcome = code == CURLE_OK ? classify_response(request, &answer->cause)
                                       : classify_failure(request, code, &answer->cause);
    curl_multi_remove_handle(endpoint->multi, curl);
    curl_easy_cleanup(curl);
    curl_slist_free_all(request->headers);
    g_clear_pointer(&request->credentials, credentials_free);
    g_bytes_unref(request->body);
    g_string_free(request->text, TRUE);
    return answer;
}

struct answer *endpoint_next(struct endpoint *endpoint)
{
    while (!endpoint->answers.length) {
        int count;
        curl_multi_perform(endpoint->multi, &count);
        const CURLMsg *message = curl_multi_info_read(endpoint->multi, &count);
        if (message)
            return finish_request(endpoint, message->easy_handle, message->data.result);
        curl_multi_poll(endpoint->multi, NULL, 0, POLL_MS, NULL);
    }
    return g_queue_pop_head(&endpoint->answers);
}
