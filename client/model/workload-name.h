/* Names what a container runs, by a name that a restart does not change. */
#pragma once

/* Returns a new string: the host name without what Kubernetes or Docker generated, such as "shop"
 * for "shop-7d9f8b6c5d-x2k4p". It is empty if nothing else is left. An ordinal, as in a
 * StatefulSet's "db-0" or Compose's "shop-web-1", outlasts a restart and is kept. */
char *workload_name_of_host(const char *host_name);
