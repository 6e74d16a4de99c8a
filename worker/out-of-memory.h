/* Tells the parent that the worker has reached the limit on its heap, so that this is taken neither
 * for a crash nor for a fault of the file. */
#pragma once

/* From now on, a failed allocation sends a `lacks_memory` reply and ends the process. */
void out_of_memory_report_to(int socket_fd);
