/* Lists a folder of /proc whose entries are numbers. */
#pragma once

void folder_numbers(int folder_fd, void (*each)(void *context, int number), void *context);
