#include "daemon/modules/kernel/bpf-programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <inttypes.h>

#include "common/scoped.h"

/* The kernel's limit on the functions of one program. */
#define FUNCTIONS_MAX 257

static void add_functions(GArray *functions, int program_fd)
{
    uint64_t starts[FUNCTIONS_MAX] = {0};
    uint32_t sizes[FUNCTIONS_MAX] = {0};
    uint64_t tags[FUNCTIONS_MAX] = {0};
    struct bpf_func_info types[FUNCTIONS_MAX] = {0};
    struct bpf_prog_info info = {
        .nr_jited_ksyms = FUNCTIONS_MAX,
        .jited_ksyms = (uintptr_t)starts,
        .nr_jited_func_lens = FUNCTIONS_MAX,
        .jited_func_lens = (uintptr_t)sizes,
        .nr_prog_tags = FUNCTIONS_MAX,
        .prog_tags = (uintptr_t)tags,
        .nr_func_info = FUNCTIONS_MAX,
        .func_info_rec_size = sizeof types[0],
        .func_info = (uintptr_t)types,
    };
    if (bpf_obj_get_info_by_fd(program_fd, &info, &(uint32_t){sizeof info}) < 0)
        return;
    for (size_t i = 0; i < MIN(info.nr_jited_ksyms, FUNCTIONS_MAX); i++) {
        struct bpf_function function = {
            .start = starts[i], .size = sizes[i], .btf_id = info.btf_id, .type = types[i].type_id};
        if (i == 0)
            g_strlcpy(function.program_name, info.name, sizeof function.program_name);
        g_snprintf(function.tagged_name, sizeof function.tagged_name, "bpf_prog_%016" PRIx64,
                   GUINT64_FROM_BE(tags[i]));
        /* An interpreted program has no code of its own. */
        if (function.start && function.size)
            g_array_append_val(functions, function);
    }
}

GArray *bpf_programs_list(void)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct bpf_function));
    for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
        scoped_fd int fd = bpf_prog_get_fd_by_id(id);
        if (fd >= 0)
            add_functions(functions, fd);
    }
    return functions;
}

char *bpf_function_name(const struct bpf_function *function)
{
    struct btf *btf = function->type ? btf__load_from_kernel_by_id(function->btf_id) : NULL;
    const struct btf_type *type = btf ? btf__type_by_id(btf, function->type) : NULL;
    const char *own = type ? btf__name_by_offset(btf, type->name_off) : function->program_name;
    char *name = g_strconcat(function->tagged_name, own && *own ? "_" : NULL, own, NULL);
    btf__free(btf);
    return name;
}
