#include "client/cli/saved-view.h"

#include <errno.h>

#include "client/cli/atomic-file.h"
#include "client/cli/command.h"
#include "client/filter/view-file.h"
#include "common/clock.h"
#include "common/error.h"

bool saved_view_load(struct filters *filters, const char *path, GError **error)
{
    g_autofree char *text = g_malloc(VIEW_FILE_MAX_BYTES + 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, VIEW_FILE_MAX_BYTES + 1, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (failure)
        return error_set(error, ERROR_FAILED, "cannot read %s: %s; check the name after --view",
                         path, g_strerror(failure));
    if (view_file_parse(filters, text, size, clock_unix_ns(), error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

static bool write_view(const struct filters *filters, const char *path, GError **error)
{
    scoped(atomic_file) file = atomic_file_open(path, NULL, error);
    if (!file)
        return false;
    g_autofree char *text = view_file_format(filters);
    fputs(text, atomic_file_stream(file));
    return atomic_file_commit(file, error);
}

bool saved_view_save(const struct filters *filters, const char *path, GError **error)
{
    if (!*path || g_str_has_suffix(path, ".profd"))
        return error_set(error, ERROR_USAGE,
                         "--save-view takes a name such as mine.view, not '%s': -o saves samples",
                         path);
    g_autoptr(GError) cause = NULL;
    if (!write_view(filters, path, &cause))
        return error_set(error, ERROR_FAILED,
                         "cannot write %s: %s; choose another place with --save-view", path,
                         g_strerror(cause->code));
    command_note("Saved the filters: apply them with --view %s", path);
    return true;
}
