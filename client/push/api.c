#include "client/push/api.h"

#include "client/present/json-writer.h"
#include "client/push/labels.h"
#include "client/push/parca-pprof.h"
#include "common/error.h"
#include "proto/push.pb-c.h"

/* The UUID is a hash of the start time and the labels, so that a profile keeps its id when it is
 * sent again. */
static char *uuid_of(const struct upload *upload)
{
    g_autofree char *series = labels_join(upload->labels);
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT "%s", upload->range.since_ns, series);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_strdup_printf("%.8s-%.4s-8%.3s-8%.3s-%.12s", hash, hash + 8, hash + 12, hash + 15,
                           hash + 18);
}

static GBytes *encode_for_pyroscope(const struct upload *upload)
{
    size_t count = g_tree_nnodes(upload->labels);
    g_autofree Pyroscope__Label *labels = g_new(Pyroscope__Label, count);
    g_autofree Pyroscope__Label **pointers = g_new(Pyroscope__Label *, count);
    GTreeNode *node = g_tree_node_first(upload->labels);
    for (size_t i = 0; i < count; i++, node = g_tree_node_next(node)) {
        pyroscope__label__init(pointers[i] = &labels[i]);
        labels[i].name = g_tree_node_key(node);
        labels[i].value = g_tree_node_value(node);
    }

    g_autofree char *uuid = uuid_of(upload);
    Pyroscope__Upload raw = PYROSCOPE__UPLOAD__INIT;
    raw.pprof.data = (uint8_t *)g_bytes_get_data(upload->pprof, &raw.pprof.len);
    raw.uuid = uuid;
    Pyroscope__Series series = PYROSCOPE__SERIES__INIT;
    series.n_labels = count;
    series.labels = pointers;
    series.n_uploads = 1;
    series.uploads = (Pyroscope__Upload *[]){&raw};
    Pyroscope__Push push = PYROSCOPE__PUSH__INIT;
    push.n_series = 1;
    push.series = (Pyroscope__Series *[]){&series};

    uint8_t *body = g_malloc(pyroscope__push__get_packed_size(&push));
    return g_bytes_new_take(body, pyroscope__push__pack(&push, body));
}

/* Writes a WriteRawRequest in protobuf's JSON form, which is the only form that Parca's HTTP API
 * accepts. */
static void write_parca_request(struct json_writer *json, const void *data)
{
    const struct upload *upload = data;
    g_autoptr(GBytes) strict = parca_pprof_new(upload->pprof);
    g_autofree char *pprof =
        g_base64_encode(g_bytes_get_data(strict, NULL), g_bytes_get_size(strict));
    json_begin_object(json, NULL);
    json_begin_array(json, "series");
    json_begin_object(json, NULL);

    json_begin_object(json, "labels");
    json_begin_array(json, "labels");
    for (GTreeNode *node = g_tree_node_first(upload->labels); node; node = g_tree_node_next(node)) {
        json_begin_object(json, NULL);
        json_write_string(json, "name", g_tree_node_key(node));
        json_write_string(json, "value", g_tree_node_value(node));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);

    json_begin_array(json, "samples");
    json_begin_object(json, NULL);
    json_write_string(json, "rawProfile", pprof);
    json_end_object(json);
    json_end_array(json);

    json_end_object(json);
    json_end_array(json);
    /* Without "normalized", Parca would compute where each file was loaded, and shift its
     * addresses. */
    json_write_bool(json, "normalized", true);
    json_end_object(json);
}

static GBytes *encode_for_parca(const struct upload *upload)
{
    char *text = json_to_text(write_parca_request, upload);
    return g_bytes_new_take(text, strlen(text));
}

static const struct api apis[] = {
    {"pyroscope", "/push.v1.PusherService/Push", "application/proto", encode_for_pyroscope},
    {"parca", "/api/profiles/writeraw", "application/json", encode_for_parca},
};

const struct api *api_choose(const char *name, const char *url_path, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(apis); i++) {
        if (!g_str_has_suffix(url_path, apis[i].path))
            continue;
        if (name && g_ascii_strcasecmp(name, apis[i].name) != 0)
            return error_set(error, ERROR_USAGE, "the URL is that of %s: leave out --api",
                             apis[i].name);
        return &apis[i];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(apis); i++)
        if (!name || g_ascii_strcasecmp(name, apis[i].name) == 0)
            return &apis[i];
    return error_set(error, ERROR_USAGE, "'%s' is not an API: give pyroscope or parca", name);
}
