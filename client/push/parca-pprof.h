/* Adapts a pprof profile for Parca, which is stricter than other readers. */
#pragma once

#include <glib.h>

/* Returns a copy of the gzipped profile with its mappings sorted by id, which Parca requires. It
 * also removes the samples' labels, which Parca would duplicate as "exported_process". */
GBytes *parca_pprof_new(GBytes *gzipped);

/* Returns the uncompressed size of a gzipped profile. */
guint32 gzipped_content_bytes(GBytes *gzipped);
