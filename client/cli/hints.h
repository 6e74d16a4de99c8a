/* Says what does the job here, for a verb or a flag that comes from perf or from another verb. */
#pragma once

/* Returns NULL if there is no hint. */
const char *hint_for_verb(const char *typed);
const char *hint_for_misspelt_verb(const char *typed);
/* `typed` has its dashes, and no value. Returns NULL if there is no hint. The caller frees it. */
char *hint_for_flag(const char *typed);
