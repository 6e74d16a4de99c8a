/* An addon that spins and then calls its argument, with a large frame and with the frame pointer's
 * register in other use. It declares the little that it needs of Node-API, so it needs no header.
 */
#include <stddef.h>

typedef void *callback(void *env, void *info);
int napi_create_function(void *env, const char *name, size_t length, callback *function, void *data,
                         void **result);
int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **receiver,
                     void **data);
int napi_call_function(void *env, void *receiver, void *function, size_t count, void **arguments,
                       void **result);

static void *addon_calls_back(void *env, void *info)
{
    char buffer[8192];
    size_t count = 1;
    void *function;
    void *result = NULL;
    napi_get_cb_info(env, info, &count, &function, NULL, NULL);
    __asm__ volatile("mov $60000, %%ebp; 1: dec %%ebp; jnz 1b" : : "r"(buffer) : "rbp", "memory");
    napi_call_function(env, function, function, 0, NULL, &result);
    return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
    napi_create_function(env, "callBack", (size_t)-1, addon_calls_back, NULL, &exports);
    return exports;
}
