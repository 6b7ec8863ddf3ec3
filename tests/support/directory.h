/* Temporary directories. */
#pragma once

/* Creates an empty directory under TMPDIR. */
void make_temporary_directory(char path[static 256]);
/* Removes it recursively. */
void remove_directory(const char *path);
void copy_directory(const char *source, const char *destination);
