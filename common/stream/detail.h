/* How much detail a history request wants. With less detail, a reply can cover more hours. */
#pragma once

enum detail {
    DETAIL_SAMPLES,
    DETAIL_OUTLINE, /* every event, and EVENT_TOTALs in place of samples */
    DETAIL_TOTALS,  /* totals, marks, gaps and losses only */
};

/* Which processes share a total in DETAIL_TOTALS. The values are those of TotalsKey in
 * request.proto. */
enum totals_key {
    TOTALS_KEY_NAME,
    TOTALS_KEY_LABEL,
    TOTALS_KEY_OWNER,
    TOTALS_KEY_PROCESS,
};
