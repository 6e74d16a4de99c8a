#include "client/push/api.h"

#include <json.h>

#include "client/push/parca-pprof.h"
#include "common/error.h"
#include "proto/push.pb-c.h"

/* Made from what it stands for, so that a profile which is sent again keeps its id. */
static char *uuid_of(const struct upload *upload)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%" G_GINT64_FORMAT, upload->range.since_ns);
    for (GTreeNode *node = g_tree_node_first(upload->labels); node; node = g_tree_node_next(node))
        g_string_append_printf(key, "\n%s=%s", (char *)g_tree_node_key(node),
                               (char *)g_tree_node_value(node));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key->str, -1);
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

static json_object *object_of(const char *key, json_object *value)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, value);
    return object;
}

static json_object *array_of(json_object *element)
{
    json_object *array = json_object_new_array();
    json_object_array_add(array, element);
    return array;
}

/* A WriteRawRequest, in the JSON form of protobuf: all that Parca's gateway reads. */
static GBytes *encode_for_parca(const struct upload *upload)
{
    json_object *labels = json_object_new_array();
    for (GTreeNode *node = g_tree_node_first(upload->labels); node; node = g_tree_node_next(node)) {
        json_object *label = object_of("name", json_object_new_string(g_tree_node_key(node)));
        json_object_object_add(label, "value", json_object_new_string(g_tree_node_value(node)));
        json_object_array_add(labels, label);
    }
    g_autoptr(GBytes) strict = parca_pprof_new(upload->pprof);
    g_autofree char *pprof =
        g_base64_encode(g_bytes_get_data(strict, NULL), g_bytes_get_size(strict));
    json_object *series = object_of("labels", object_of("labels", labels));
    json_object_object_add(series, "samples",
                           array_of(object_of("rawProfile", json_object_new_string(pprof))));
    json_object *request = object_of("series", array_of(series));
    /* Otherwise Parca would work out where each file was loaded, and move its addresses. */
    json_object_object_add(request, "normalized", json_object_new_boolean(true));

    const char *text = json_object_to_json_string_ext(request, JSON_C_TO_STRING_NOSLASHESCAPE);
    GBytes *body = g_bytes_new(text, strlen(text));
    json_object_put(request);
    return body;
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
