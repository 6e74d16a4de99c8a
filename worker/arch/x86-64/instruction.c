#include "worker/arch/x86-64/instruction.h"

#include "common/byte-cursor.h"
#include "worker/arch/arch.h"

#define INSTRUCTION_MAX_BYTES 15

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/*
 * What follows each opcode:
 *   .  nothing      b  a byte           z  2 or 4 bytes            w  2 bytes
 *   m  ModRM        B  ModRM, a byte    Z  ModRM, 2 or 4 bytes     d  4 bytes
 *   p  (a prefix)   r  (REX)            v  2, 4 or 8 bytes         x  (not decoded)
 *   q  8 bytes      t, T  ModRM and, for TEST alone, what B and Z have
 */
static const char plain_forms[16][17] = {
    "mmmmbzxxmmmmbzxx", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
    "rrrrrrrrrrrrrrrr", "................", "xxxmppppzZbBxxxx", "bbbbbbbbbbbbbbbb",
    "BZxBmmmmmmmmmmmm", "..........x.....", "qqqq....bz......", "bbbbbbbbvvvvvvvv",
    "BBw.xxBZx.xx.xxx", "mmmmxxx.mmmmmmmm", "bbbbxxxxddxbxxxx", "pxpp..tT..xx..mm",
};
static const char escaped_forms[16][17] = {
    "mmmmx.xxxxx.xm.B", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", "x.x.xxxxxxxxxxxx",
    "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.xxxxmmmm",
    "dddddddddddddddd", "mmmmmmmmmmmmmmmm", "xx.mBmxxxxxmBmmm", "mmmmmmmmmxBmmmmm",
    "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmx",
};

struct decoder {
    struct byte_cursor cursor;
    unsigned rex;
    bool has_odd_address; /* it has a segment or address-size prefix */
};

static unsigned next_byte(struct decoder *decoder)
{
    return byte_cursor_unsigned(&decoder->cursor, 1);
}

static unsigned register_number(unsigned bits, bool is_high)
{
    static const uint8_t low[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
                                  REGISTER_SP, REGISTER_FP, REGISTER_SI, REGISTER_DI};
    return is_high ? REGISTER_R8 + (bits & 7) : low[bits & 7];
}

static char form_in_map(unsigned map, unsigned byte)
{
    if (map == 1)
        return escaped_forms[byte >> 4][byte & 15];
    return map == 2 || map == 9 ? 'm' : map == 3 || map == 8 ? 'B' : 'x';
}

static char read_vector_opcode(struct decoder *decoder, unsigned prefix, struct instruction *out)
{
    unsigned first = next_byte(decoder);
    byte_cursor_unsigned(&decoder->cursor, prefix == 0xc5 ? 0 : prefix == 0x62 ? 2 : 1);
    unsigned byte = next_byte(decoder);
    out->opcode = OPCODE_EXTENDED | byte;
    return form_in_map(prefix == 0xc5 ? 1 : first & (prefix == 0x62 ? 7 : 31), byte);
}

/* Returns the opcode's letter from the tables of forms above. */
static char read_opcode(struct decoder *decoder, struct instruction *out)
{
    unsigned byte;
    char form;
    do {
        byte = next_byte(decoder);
        form = plain_forms[byte >> 4][byte & 15];
        decoder->rex = form == 'r' ? byte : form == 'p' ? 0 : decoder->rex;
        decoder->has_odd_address |= byte == 0x64 || byte == 0x65 || byte == 0x67;
        out->is_narrow |= byte == 0x66;
    } while (form == 'p' || form == 'r');

    out->opcode = byte;
    out->is_wide = decoder->rex & REX_W;
    out->embedded = register_number(byte, decoder->rex & REX_B);
    /* With any group but 0, the opcode of pop is the prefix of AMD's XOP instructions. */
    struct byte_cursor ahead = decoder->cursor;
    bool is_xop = byte == 0x8f && byte_cursor_unsigned(&ahead, 1) & 0x38;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62 || is_xop)
        return read_vector_opcode(decoder, byte, out);
    if (byte != 0x0f)
        return form;

    byte = next_byte(decoder);
    unsigned map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
    out->opcode = map == 1 ? OPCODE_ESCAPED | byte : OPCODE_EXTENDED | next_byte(decoder);
    return form_in_map(map, byte);
}

static void read_operands(struct decoder *decoder, struct instruction *out)
{
    unsigned modrm = next_byte(decoder);
    unsigned mode = modrm >> 6;
    out->group = modrm >> 3 & 7;
    out->reg = register_number(out->group, decoder->rex & REX_R);
    out->rm = register_number(modrm, decoder->rex & REX_B);
    out->is_memory = mode != 3;
    if (!out->is_memory)
        return;

    bool has_sib = (modrm & 7) == 4;
    unsigned base = has_sib ? next_byte(decoder) : modrm;
    bool has_index = has_sib && ((base >> 3 & 7) != 4 || decoder->rex & REX_X);
    bool has_base = mode != 0 || (base & 7) != 5;
    if (has_index || decoder->has_odd_address || (has_sib && !has_base))
        out->rm = OPERAND_OTHER;
    else
        out->rm = has_base ? register_number(base, decoder->rex & REX_B) : OPERAND_RIP;
    out->displacement = byte_cursor_signed(&decoder->cursor, mode == 2 || !has_base ? 4 : mode);
}

static unsigned immediate_bytes(char form, const struct instruction *instruction)
{
    unsigned sized = instruction->is_narrow && !instruction->is_wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'q':
        return 8;
    case 'z':
    case 'Z':
        return sized;
    case 'v':
        return instruction->is_wide ? 8 : sized;
    case 't':
        return instruction->group < 2 ? 1 : 0;
    case 'T':
        return instruction->group < 2 ? sized : 0;
    default:
        return 0;
    }
}

static struct byte_cursor fetch(struct code_source source, uint64_t address, uint8_t *buffer)
{
    struct byte_cursor cursor = {0};
    if (source.file) {
        cursor.bytes = elf_file_bytes(source.file, address, &cursor.size);
        cursor.size = MIN(cursor.size, INSTRUCTION_MAX_BYTES);
    } else if (address >= source.start && address < source.end) {
        /* The last instruction of a mapping has fewer bytes after it. */
        cursor = (struct byte_cursor){.bytes = buffer, .size = INSTRUCTION_MAX_BYTES};
        while (cursor.size && !process_memory_try(source.memory, address, buffer, cursor.size))
            cursor.size--;
    }
    return cursor;
}

bool instruction_read(struct code_source source, uint64_t address, struct instruction *instruction)
{
    uint8_t buffer[INSTRUCTION_MAX_BYTES];
    struct decoder decoder = {.cursor = fetch(source, address, buffer)};
    *instruction = (struct instruction){.reg = OPERAND_OTHER, .rm = OPERAND_OTHER};

    char form = read_opcode(&decoder, instruction);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T')
        read_operands(&decoder, instruction);
    instruction->immediate =
        byte_cursor_signed(&decoder.cursor, immediate_bytes(form, instruction));
    instruction->next = address + decoder.cursor.position;
    return form != 'x' && !decoder.cursor.failed;
}

bool instruction_find_call(struct code_source source, uint64_t address, struct instruction *call)
{
    /* The usual 5-byte call is tried first, because the last bytes of its displacement may look
     * like a shorter call. */
    static const uint8_t sizes[] = {5, 6, 2, 3, 4, 7, 8};
    for (size_t i = 0; i < sizeof sizes; i++)
        if (instruction_read(source, address - sizes[i], call) && call->next == address &&
            instruction_flow(call) == FLOW_CALL)
            return true;
    return false;
}

enum flow instruction_flow(const struct instruction *instruction)
{
    static const enum flow indirect[8] = {
        [2] = FLOW_CALL, [3] = FLOW_END, [4] = FLOW_JUMP_INDIRECT, [5] = FLOW_END, [7] = FLOW_END};
    switch (instruction->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case OPCODE_ESCAPED + 0x80 ... OPCODE_ESCAPED + 0x8f:
        return FLOW_BRANCH;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc3:
        return FLOW_RETURN;
    case 0xc2: /* a return that also pops arguments, which no C caller expects */
    case 0xcc:
    case 0xf4:
    case OPCODE_ESCAPED + 0x0b:
        return FLOW_END;
    case 0xff:
        return indirect[instruction->group];
    default:
        return FLOW_NEXT;
    }
}

bool instruction_is_padding(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    bool is_zeros = opcode == 0 && instruction->is_memory && instruction->rm == REGISTER_AX &&
                    instruction->reg == REGISTER_AX;
    return opcode == 0x90 || opcode == OPCODE_ESCAPED + 0x1f || opcode == 0xcc || is_zeros;
}

bool arch_is_native(const struct elf_file *file)
{
    return file->header.e_machine == EM_X86_64 && file->header.e_ident[EI_CLASS] == ELFCLASS64;
}
