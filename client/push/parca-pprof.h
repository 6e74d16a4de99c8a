/* Parca is stricter about pprof than other readers are. */
#pragma once

#include <glib.h>

/*
 * The same gzipped profile, with its mappings in the order of their ids, which Parca demands. Its
 * samples lose their labels, which Parca would keep beside the series' own as "exported_process".
 */
GBytes *parca_pprof_new(GBytes *gzipped);

/* What a gzipped profile takes when it is unpacked. */
guint32 gzipped_content_bytes(GBytes *gzipped);
