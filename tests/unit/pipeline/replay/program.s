# The program that program.rings was recorded from. It is in assembly, with no C library and with a
# linker script, so that every toolchain puts each instruction at the recorded address. After a
# change here, make the recording again: see record.c.
#
# The line numbers are those of an imaginary program.c.

        .file 1 "program.c"
        .text
.Ltext:

        .macro function name, line
        .type \name, @function
\name:  .cfi_startproc
        .loc 1 \line
        .endm

        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

        .macro grow bytes
        sub $\bytes, %rsp
        .cfi_adjust_cfa_offset \bytes
        .endm

        .macro return bytes
        add $\bytes, %rsp
        .cfi_adjust_cfa_offset -\bytes
        ret
        .endm

        .macro system_call number
        mov $\number, %eax
        syscall
        .endm

# Uses some CPU time in one line. record.c keeps only samples whose rsi is a scene's number.
        .macro scene number, line
        .loc 1 \line
        mov $100000000, %ecx
        mov $\number, %esi
1:      loop 1b
        xor %esi, %esi
        .endm

        .globl _start
function _start, 10
        .cfi_undefined rip
        mov 8(%rsp), %r12               # argv[0]
        cmpq $1, (%rsp)                 # argc
        jne 2f
        .loc 1 11
        call main
        jmp 3f
2:      .loc 1 12
        call after_exec
3:      xor %edi, %edi
        system_call 60                  # exit
end _start

function main, 20
        grow 8
        .loc 1 21
        call parse
        .loc 1 22
        call large_frame
        .loc 1 23
        system_call 57                  # fork
        mov %eax, %edi
        test %edi, %edi
        jnz 2f
        .loc 1 24
        call in_child
2:      .loc 1 25
        xor %esi, %esi
        xor %edx, %edx
        xor %r10d, %r10d
        system_call 61                  # wait4
        .loc 1 26
        call leaf
        return 8
end main

# Its CFI finds the caller through the frame pointer.
function parse, 30
        push %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_offset rbp, -16
        mov %rsp, %rbp
        .cfi_def_cfa_register rbp
        sub $48, %rsp
        scene 1, 31
        .loc 1 32
        call leaf
        leave
        .cfi_def_cfa rsp, 8
        ret
end parse

function leaf, 40
        scene 2, 41
        ret
end leaf

# Its frame is larger than one perf record, so its samples come in parts.
function large_frame, 50
        grow 70008
        mov %rsp, %rdi                  # BPF skips pages that were never touched
        mov $70008, %ecx
        xor %eax, %eax
        rep stosb
        .loc 1 51
        call far_first
        return 70008
end large_frame

function in_child, 60
        grow 8
        scene 4, 61
        .loc 1 62
        push $0
        push %r12
        push %r12
        .cfi_adjust_cfa_offset 24
        mov %r12, %rdi
        mov %rsp, %rsi
        xor %edx, %edx
        system_call 59                  # execve
        ud2
end in_child

function after_exec, 70
        scene 5, 71
        ret
end after_exec

# These are pages apart, so that the unwinder must ask for their rules one after another.
        .balign 8192, 0xcc
function far_first, 80
        grow 24
        .loc 1 81
        call far_second
        return 24
end far_first

        .balign 8192, 0xcc
function far_second, 90
        grow 40
        scene 3, 91
        return 40
end far_second
.Ltext_end:

# One compilation unit, which points to the line table.
        .section .debug_abbrev
        .byte 1, 0x11, 0                # DW_TAG_compile_unit, with no children
        .byte 0x03, 0x08                # DW_AT_name, DW_FORM_string
        .byte 0x10, 0x17                # DW_AT_stmt_list, DW_FORM_sec_offset
        .byte 0x11, 0x01                # DW_AT_low_pc, DW_FORM_addr
        .byte 0x12, 0x01                # DW_AT_high_pc, DW_FORM_addr
        .byte 0, 0, 0

        .section .debug_info
        .long 2f - 1f
1:      .short 4                        # the version
        .long 0                         # the offset in .debug_abbrev
        .byte 8                         # the size of an address
        .byte 1
        .asciz "program.c"
        .long 0
        .quad .Ltext, .Ltext_end
2:

        .section .note.GNU-stack, "", @progbits
