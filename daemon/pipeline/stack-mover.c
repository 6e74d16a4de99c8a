/* It writes a stream and reads it back, so that it need not know what each kind of entry refers to.
 */
#include "daemon/pipeline/stack-mover.h"

#include "common/stream/chunk-reader.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/framing.h"

struct stack_mover {
    const struct dictionary *from;
    struct chunk_writer *writer;
    struct framing *framing;
    struct chunk_reader *reader;
};

struct stack_mover *stack_mover_new(const struct dictionary *from, struct dictionary *to)
{
    struct stack_mover mover = {from, chunk_writer_new(0),
                                framing_new(&profd__record__descriptor, RECORD_MAX_BYTES),
                                chunk_reader_new(to, 0)};
    return g_memdup2(&mover, sizeof mover);
}

void stack_mover_free(struct stack_mover *mover)
{
    chunk_writer_free(mover->writer);
    framing_free(mover->framing);
    chunk_reader_free(mover->reader);
    g_free(mover);
}

void stack_mover_move(struct stack_mover *mover, struct batch *batch)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    chunk_writer_write(mover->writer, mover->from, batch, records);
    framing_feed(mover->framing, records->data, records->len);
    batch_clear(batch);
    for (const Profd__Record *record; (record = framing_next(mover->framing, NULL));)
        chunk_reader_read(mover->reader, record->chunk, batch, NULL);
}
