/* A program with Python linked in. With -DCOPY it also mentions _PyRuntime. */

int Py_BytesMain(int, char **);

#ifdef COPY
extern char _PyRuntime[];
char *volatile runtime;
#endif

int main(int argc, char **argv) {
#ifdef COPY
    runtime = _PyRuntime;
#endif
    return Py_BytesMain(argc, argv);
}
