"""Generates a function with a frame pointer, as another JIT would, and has it call Python."""

import ctypes
import mmap
import time

# push %rbp; mov %rsp,%rbp; sub $32,%rsp; mov %rdx,%rax; xor %edx,%edx; call *%rax; leave; ret
CODE = bytes.fromhex("55 4889e5 4883ec20 4889d0 31d2 ffd0 c9 c3")


def callback():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def main():
    memory = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE, prot=7)
    memory.write(CODE)
    signature = ctypes.PYFUNCTYPE(*[ctypes.py_object] * 3, ctypes.c_void_p)
    generated = signature(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    generated(callback, (), ctypes.cast(ctypes.pythonapi.PyObject_Call, ctypes.c_void_p))


main()
