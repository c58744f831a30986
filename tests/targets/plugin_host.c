/* Loads the libraries named, then calls in the last one each function named on its input. */

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *library = NULL;
    char name[64];
    for (int i = 1; i < argc; i++)
        if (!(library = dlopen(argv[i], RTLD_NOW)))
            return 1;
    for (;;) {
        puts("DONE");
        fflush(stdout);
        if (scanf("%63s", name) != 1)
            return 0;
        ((void (*)(void))dlsym(library, name))();
    }
}
