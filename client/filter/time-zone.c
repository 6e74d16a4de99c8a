#include "client/filter/time-zone.h"

#include <string.h>

#include "common/clock.h"
#include "common/error.h"

#define HOUR_S 3600
#define QUARTER_S (INT64_C(91) * 24 * HOUR_S)

static const struct {
    const char *name;
    int east_hours;
} abbreviations[] = {
    {"Z", 0},     {"UT", 0},    {"UTC", 0},   {"GMT", 0},  {"WET", 0},   {"WEST", 1},
    {"CET", 1},   {"CEST", 2},  {"EET", 2},   {"EEST", 3}, {"SAST", 2},  {"MSK", 3},
    {"HKT", 8},   {"SGT", 8},   {"AWST", 8},  {"JST", 9},  {"KST", 9},   {"AEST", 10},
    {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13}, {"EDT", -4}, {"EST", -5},  {"CDT", -5},
    {"MDT", -6},  {"MST", -7},  {"PDT", -7},  {"PST", -8}, {"AKDT", -8}, {"AKST", -9},
    {"HST", -10},
};

static const struct {
    const char *name;
    const char *meanings;
} ambiguous[] = {
    {"CST", "-06:00 for North America, or +08:00 for China"},
    {"IST", "+05:30 for India, +02:00 for Israel, or +01:00 for Ireland"},
    {"BST", "+01:00 for Britain, or +06:00 for Bangladesh"},
    {"AST", "-04:00 for the Atlantic, or +03:00 for Arabia"},
};

static GTimeZone *find_local_abbreviation(const char *name, int64_t now_ns)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    for (int quarter = 0; quarter < 4; quarter++) {
        int interval = g_time_zone_find_interval(local, G_TIME_TYPE_UNIVERSAL,
                                                 now_ns / NS_PER_S - quarter * QUARTER_S);
        if (g_ascii_strcasecmp(name, g_time_zone_get_abbreviation(local, interval)) == 0)
            return g_time_zone_new_offset(g_time_zone_get_offset(local, interval));
    }
    return NULL;
}

GTimeZone *time_zone_find(const char *name, int64_t now_ns, GError **error)
{
    /* With TZ=UTC+3 the local zone's abbreviation is "UTC", but a typed "UTC" must mean real
     * UTC. */
    bool is_universal =
        g_ascii_strcasecmp(name, "UTC") == 0 || g_ascii_strcasecmp(name, "GMT") == 0;
    GTimeZone *zone = strchr(name, '/') ? g_time_zone_new_identifier(name)
                      : is_universal    ? NULL
                                        : find_local_abbreviation(name, now_ns);
    if (zone)
        return zone;
    for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++)
        if (g_ascii_strcasecmp(name, abbreviations[i].name) == 0)
            return g_time_zone_new_offset(abbreviations[i].east_hours * HOUR_S);
    for (size_t i = 0; i < G_N_ELEMENTS(ambiguous); i++)
        if (g_ascii_strcasecmp(name, ambiguous[i].name) == 0)
            return error_set(error, ERROR_USAGE, "%s names several zones; write %s", name,
                             ambiguous[i].meanings);
    return error_set(error, ERROR_USAGE,
                     "%s is not a known time zone; write one like UTC, +01:00 or Europe/Berlin",
                     name);
}
