/* A class of the JVM names only its package and its source file's base name. Its path in a profile
 * is made of the two, as in "com/shop/Order.java". This tells whether a file is that source. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* True if the name ends as the source of Java, Kotlin, Scala or Groovy does. */
bool java_is_source_name(const char *name);

/* True if the source declares the package that the folders of `path` spell. */
bool java_package_fits(GBytes *source, const char *path);
