/*
 * An ELF image inside another file, such as a library in an archive, is a module of its own, whose
 * offsets count from the image's start. Mappings refer to the module of the outer file, whose
 * worker reports the images when it is asked for their unwind rules.
 */
#pragma once

#include "daemon/modules/files/file-module.h"

/* If an embedded image holds *offset, converts that and returns file_module_identify() of the
 * image. Otherwise returns `module`. */
struct module *file_module_identify_image(struct module *module, const struct file_mapper *mapper,
                                          uint64_t *offset);
/* Returns where the module's ELF image begins in its file. */
uint64_t file_module_image_start(const struct module *module);
bool file_module_has_images(const struct module *module);
/* Adds the images that a worker has found in `opened`. Returns false if the request must be made
 * again with the whole file, because `opened` was a copy of some parts. */
bool file_module_take_images(struct module *module, const struct opened_file *opened,
                             const Profd__WorkerReply *reply);
