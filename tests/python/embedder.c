/* embedder LIBPYTHON ARGUMENT...: Python from its shared library, which conda's program does not
 * use. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;
    if (run)
        return run(count - 1, arguments + 1);
    fprintf(stderr, "embedder: %s\n", count > 1 ? dlerror() : "name a libpython");
    return 1;
}
