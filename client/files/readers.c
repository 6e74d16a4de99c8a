#include "client/files/readers.h"

/* The user ids in another machine's profile mean nothing on this machine. */
static bool is_from_this_machine(const struct profile *profile)
{
    return !profile->from_file || g_strcmp0(profile->host, g_get_host_name()) == 0;
}

GArray *readers_list(const struct profile *profile, uint32_t module, const GArray *runner_uids,
                     bool is_vouched_for)
{
    GArray *readers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (is_from_this_machine(profile)) {
        g_array_append_vals(readers, runner_uids->data, runner_uids->len);
        g_array_append_val(readers, dictionary_module(profile->dictionary, module)->owner_uid);
    }
    if (profile->from_file && !is_vouched_for)
        g_array_append_vals(readers, &(uint32_t){UID_UNKNOWN}, 1);
    return readers;
}
