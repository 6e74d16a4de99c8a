/* Fixes the address of the code and its offset in the file, which the recording depends on. */
SECTIONS
{
    . = 0x400000 + SIZEOF_HEADERS;
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    .eh_frame_hdr : { *(.eh_frame_hdr) }
    .eh_frame : { *(.eh_frame) }
    .text 0x402000 : { *(.text) }
    /DISCARD/ : { *(.note.gnu.property) }
}
