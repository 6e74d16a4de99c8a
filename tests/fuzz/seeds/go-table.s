# Two functions and their table, as Go's linker lays it out from 1.20 on.
	.text
first:
	sub $24, %rsp
	call second
	add $24, %rsp
	ret
second:
	push %rbp
	pop %rbp
	ret
last:

	.section .go.buildinfo, "a"
	.byte 0

	.section .gopclntab, "a"
	.balign 8
header:
	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 1, 0
	.quad names - header, units - header, paths - header, values - header, functions - header
names:
	.asciz "main.first"
second_name:
	.asciz "runtime.goexit"
units:
	.long 0
paths:
	.asciz "/src/main.go"
values:
	.byte 0
frame_sizes:
	.byte 2, 4, 48, 9, 47, 1, 0
files:
	.byte 2, 16, 0
lines:
	.byte 20, 4, 2, 12, 0
calls:
	.byte 0, 5, 2, 4, 1, 5, 0
	.balign 8
functions:
	.long 0, first_record - functions
	.long second - first, second_record - functions
	.long last - first
first_record:
	.long 0, 0, 0, 0, frame_sizes - values, files - values, lines - values, 3, 0, 9
	.byte 0, 0, 0, 4
	.long 0, 0, calls - values, -1, -1, -1, 0
second_record:
	.long second - first, second_name - names, 0, 0, frame_sizes - values, files - values
	.long lines - values, 0, 0, 9
	.byte 0, 1, 0, 0

function_data:
	.long 0, second_name - names, 4, 7

	.section .go.module, "aw"
	.balign 8
	.quad header, names, first, last, function_data

	.section .note.GNU-stack, ""
