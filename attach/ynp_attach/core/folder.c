/* Lists a folder of /proc whose entries are numbers. */
#include "folder.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base.h"

void folder_numbers(int folder_fd, void (*each)(void *context, int number), void *context)
{
    _Alignas(struct dirent64) char entries[8192];
    lseek(folder_fd, 0, SEEK_SET);
    for (long size; (size = syscall(SYS_getdents64, folder_fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            if (name[0] != '.')
                each(context, atoi(name));
            at += (long)field(entries + at, offsetof(struct dirent64, d_reclen), 2);
        }
    }
}
