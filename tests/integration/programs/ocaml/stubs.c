/* The C functions of the OCaml programs here. */
#include <caml/callback.h>
#include <caml/mlvalues.h>
#include <caml/threads.h>
#include <unistd.h>

#include "../spin.h"

#define SCENE_SECONDS 0.15

FRAME static void c_leaf(void)
{
    /* Leaves no trace of OCaml's state in the registers. */
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r14d, %%r14d" ::: "rbx", "r14");
    SPIN(SCENE_SECONDS);
}

value thread_milliseconds(value unit)
{
    return Val_long(thread_seconds() * 1000);
}

FRAME value c_work(value unit)
{
    c_leaf();
    return Val_unit;
}

FRAME value c_work_unlocked(value unit)
{
    caml_release_runtime_system();
    c_leaf();
    caml_acquire_runtime_system();
    return Val_unit;
}

FRAME value c_sleep(value milliseconds)
{
    caml_release_runtime_system();
    usleep(Long_val(milliseconds) * 1000);
    caml_acquire_runtime_system();
    return Val_unit;
}

FRAME value c_call_back(value function)
{
    return caml_callback(function, Val_unit);
}
