#include "daemon/modules/files/embedded-modules.h"

#include "daemon/modules/files/file-module-private.h"

#define EMBEDDED_CODE_MAX 256

static struct embedded_code *find_embedded(const struct file_module *file, uint64_t offset)
{
    for (guint i = 0; file->embedded && i < file->embedded->len; i++) {
        struct embedded_code *code = &g_array_index(file->embedded, struct embedded_code, i);
        if (offset >= code->range.start && offset < code->range.end)
            return code;
    }
    return NULL;
}

struct module *file_module_identify_image(struct module *module, const struct file_mapper *mapper,
                                          uint64_t *offset)
{
    struct embedded_code *code = find_embedded(module->source, *offset);
    if (!code)
        return module;
    *offset -= file_module_image_start(code->module);
    struct module *image = file_module_identify(code->module, mapper);
    if (image && image != code->module) {
        module_unref(code->module);
        code->module = module_ref(image);
    }
    return image;
}

uint64_t file_module_image_start(const struct module *module)
{
    return ((const struct file_module *)module->source)->image.start;
}

bool file_module_has_images(const struct module *module)
{
    return ((const struct file_module *)module->source)->embedded;
}

static void embedded_code_clear(void *code)
{
    module_unref(((struct embedded_code *)code)->module);
}

static void add_embedded(struct file_module *file, const Profd__WorkerImage *image)
{
    bool is_sound = 0 < image->start && image->start <= image->code_start &&
                    image->code_start < image->code_end && image->code_end <= image->end &&
                    image->end <= file->image.end;
    if (!is_sound || find_embedded(file, image->code_start) ||
        (file->embedded && file->embedded->len >= EMBEDDED_CODE_MAX) ||
        !module_set_has_room(file->module->set, file->first_uid))
        return;
    if (!file->embedded) {
        file->embedded = g_array_new(FALSE, FALSE, sizeof(struct embedded_code));
        g_array_set_clear_func(file->embedded, embedded_code_clear);
    }
    struct file_module *inner =
        file_module_of_image(file, (struct byte_range){image->start, image->end});
    struct embedded_code code = {{image->code_start, image->code_end}, module_ref(inner->module)};
    g_array_append_val(file->embedded, code);
}

bool file_module_take_images(struct module *module, const struct opened_file *opened,
                             const Profd__WorkerReply *reply)
{
    struct file_module *file = module->source;
    if (!reply->has_foreign_offsets || file->image.start)
        return true;
    file->has_foreign_code = true;
    if (opened->outcome == OPEN_COPY && !is_small(file))
        return false;
    for (size_t i = 0; i < reply->n_images; i++)
        add_embedded(file, reply->images[i]);
    update_needs_identifying(file);
    return true;
}
